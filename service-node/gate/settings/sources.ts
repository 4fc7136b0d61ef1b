/** Gathers a gate's settings from flags, variables and a TOML file, each of which wins over the next. */

import { invalid, messageOf } from '../../../sdk-ts/errors.js';
import {
  ConfigError,
  type Fields,
  parseToml,
  readSettingsFile,
  Table,
} from '../../common/settings-file.js';
import { parseRedisUrl } from '../store/redis-url.js';
import { readMembers } from './members-table.js';
import { readPage } from './page-table.js';
import { readRule } from './rule-table.js';
import {
  flagOf,
  type GivenSettings,
  keyOf,
  NAMES,
  type Name,
  SETTINGS,
  variableOf,
} from './schema.js';

/** As typed. They are parsed here, since commander's errors would print a password in a URL. */
export type Flags = Partial<Record<Name, string | true>> & { config?: string };

const BY_KEY: Fields = Object.fromEntries(NAMES.map((name) => [keyOf(name), SETTINGS[name]]));

export async function readSettings(
  flags: Flags,
  environment = process.env,
): Promise<GivenSettings> {
  const file = flags.config ?? (environment.POSTERN_CONFIG || undefined);
  return {
    ...(file === undefined ? {} : await readSettingsFile(file, parseConfig, holdsPassword)),
    // Service managers often pass on an unset variable as an empty one.
    ...fromTexts((name) => environment[variableOf(name)] || undefined, variableOf),
    ...fromTexts((name) => flags[name]?.toString()),
  };
}

function fromTexts(textOf: (name: Name) => string | undefined, label = flagOf): GivenSettings {
  const entries = NAMES.flatMap((name) => {
    const text = textOf(name);
    try {
      return text === undefined ? [] : [[name, SETTINGS[name].parse(text, '.')]];
    } catch (error) {
      throw invalid(`${label(name)} is invalid. ${messageOf(error)}`);
    }
  });
  return Object.fromEntries(entries);
}

/** TOML with a key for each flag, `[members]`, `[page]` and `[[rule]]` tables. Relative paths start from `base`. */
export function parseConfig(text: string, base: string): GivenSettings {
  const table = parseToml(text);
  const rules = table.takeTables('rule');
  const [members, page] = [takeTable(table, 'members'), takeTable(table, 'page')];
  const values = table.read(BY_KEY, base, ['rule', 'members', 'page']);
  const named = NAMES.filter((it) => keyOf(it) in values).map((it) => [it, values[keyOf(it)]]);
  return {
    ...Object.fromEntries(named),
    ...(members && { members: readMembers(withoutSettings(members, '[members]')) }),
    ...(page && { page: readPage(withoutSettings(page, '[page]'), base) }),
    rules: rules.map((it) => readRule(withoutSettings(it, 'the first [[rule]]'))),
  };
}

function takeTable(table: Table, key: string): Table | undefined {
  const { value, line } = table.get(key) ?? {};
  table.delete(key);
  if (value === undefined || value instanceof Table) return value;
  throw new ConfigError(line, `write [${key}] once, in single brackets, with its keys below it`);
}

/** In TOML, a key that follows a table belongs to it. */
function withoutSettings(table: Table, heading: string): Table {
  for (const [key, { line }] of table) {
    if (Object.hasOwn(BY_KEY, key))
      throw new ConfigError(line, `${key} must come before ${heading}`);
  }
  return table;
}

function holdsPassword({ store }: GivenSettings): boolean {
  return store !== undefined && parseRedisUrl(store).password !== '';
}
