/** Gathers a gate's settings. A flag wins over the environment, which wins over the file. */

import { type Command, Option } from 'commander';
import { messageOf, PosternError } from '../../../sdk-ts/errors.js';
import { readSettingsFile } from '../../common/settings-file.js';
import { holdsPassword, parseConfig } from './file.js';
import {
  flagOf,
  type Given,
  GROUPS,
  NAMES,
  type Name,
  SETTINGS,
  type Setting,
  USUAL,
  variableOf,
} from './schema.js';

/** As typed. They are parsed here, since commander's errors would print a password in a URL. */
export type Flags = Partial<Record<Name, string | true>> & { config?: string };

export function addConfigOption(command: Command): Command {
  const help = 'a TOML file of settings and rules; flags and POSTERN_* variables win over it';
  return command.option('--config <file>', help);
}

export function addGateOptions(command: Command): void {
  addConfigOption(command).helpOption('-h, --help');
  for (const [heading, settings] of Object.entries(GROUPS)) {
    for (const name of Object.keys(settings) as Name[]) {
      command.addOption(optionFor(name).helpGroup(heading));
    }
  }
}

export function optionFor(name: Name, help = SETTINGS[name].help): Option {
  const { value, isList }: Setting = SETTINGS[name];
  const usual = Object.entries(USUAL).find(([it]) => it === name)?.[1];
  const option = new Option(
    value ? `${flagOf(name)} <${value}>` : flagOf(name),
    usual === undefined || usual === false ? help : `${help} (default: ${usual})`,
  );
  const append = (text: string, earlier?: string): string =>
    earlier ? `${earlier},${text}` : text;
  return isList ? option.argParser(append) : option;
}

export function usageError(message: string): PosternError {
  return new PosternError('invalid-argument', message);
}

export async function readSettings(flags: Flags, environment = process.env): Promise<Given> {
  const file = flags.config ?? (environment.POSTERN_CONFIG || undefined);
  return {
    ...(file === undefined ? {} : await readSettingsFile(file, parseConfig, holdsPassword)),
    // Service managers often pass on an unset variable as an empty one.
    ...fromTexts((name) => environment[variableOf(name)] || undefined, variableOf),
    ...fromTexts((name) => flags[name]?.toString(), flagOf),
  };
}

function fromTexts(textOf: (name: Name) => string | undefined, label: typeof flagOf): Given {
  const entries = NAMES.flatMap((name) => {
    const text = textOf(name);
    try {
      return text === undefined ? [] : [[name, SETTINGS[name].parse(text, '.')]];
    } catch (error) {
      throw usageError(`${label(name)} is invalid. ${messageOf(error)}`);
    }
  });
  return Object.fromEntries(entries);
}
