/** Which running gates a command means, by its flags, the variables or a settings file. */

import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { invalid, messageOf } from '../../sdk-ts/errors.js';
import type { Address } from '../../sdk-ts/net/address.js';
import { codeOf } from '../common/errors.js';
import { ConfigError, parseToml, readSettingsFile, Table } from '../common/settings-file.js';
import { address } from '../common/values.js';
import { type Ask, gatesIn, noGateIn, throughListener } from '../gate/admin/client.js';
import { secretFileIn } from '../gate/admin/files.js';
import { flagOf, keyOf, SETTINGS, variableOf } from '../gate/settings/schema.js';

export interface GateFlags {
  data?: string;
  config?: string;
  admin?: Address;
  adminSecretFile?: string;
}

/** The settings that say where a gate keeps things. */
type Place = 'data' | 'store' | 'secretFile';

export const USUAL_CONFIG = '/etc/postern.toml';

export function withFolderOptions(command: Command): Command {
  return command
    .option('--config <file>', `the gate's settings file (default: ${USUAL_CONFIG})`)
    .option('--data <folder>', "or else the gate's data folder");
}

export function withGateOptions(command: Command): Command {
  const adminHelp = 'its admin listener, in place of the socket in that folder';
  return withFolderOptions(command)
    .option('--admin <host:port>', adminHelp, address)
    .option('--admin-secret-file <file>', 'for --admin (default: "admin-secret" in that folder)');
}

/** The gate that `--admin` names, or else all that run from the data folder. */
export async function findGates(flags: GateFlags): Promise<[Ask, ...Ask[]]> {
  const { admin, adminSecretFile } = flags;
  if (admin && adminSecretFile) return [throughListener(admin, adminSecretFile)];
  const data = await findFolder(flags, ', or with both --admin and --admin-secret-file');
  if (admin) return [throughListener(admin, secretFileIn(data))];
  const [first, ...others] = (await gatesIn(data)).map(({ ask }) => ask);
  if (first === undefined) throw await noGateIn(data);
  return [first, ...others];
}

export async function findFolder(flags: GateFlags, otherWays = ''): Promise<string> {
  const data = await findPlace(flags, 'data');
  if (data !== undefined) return data;
  const file = configFile(flags);
  if (file !== undefined) throw invalid(`${file} names no data folder: give --data`);
  throw invalid(`name the gate with --config or --data${otherWays}`);
}

/** As for the gate itself, a flag wins over a variable, and that over the file. */
export async function findPlace(flags: GateFlags, name: Place): Promise<string | undefined> {
  const flag = name === 'data' ? flags.data : undefined;
  const text = flag ?? (process.env[variableOf(name)] || undefined);
  try {
    if (text !== undefined) return SETTINGS[name].parse(text, '.');
  } catch (error) {
    const source = flag === undefined ? variableOf(name) : flagOf(name);
    throw invalid(`${source} is invalid. ${messageOf(error)}`);
  }
  const file = configFile(flags);
  if (file === undefined) return undefined;
  return readSettingsFile(file, (toml, base) => readKey(toml, base, name)).catch((error: Error) => {
    if (codeOf(error.cause) !== 'EACCES') throw error;
    throw new Error(`cannot read ${file}: run this as root or as the gate's user`, {
      cause: error,
    });
  });
}

/** The usual file may be another gate's, so it is used only if nothing names a folder. */
function configFile({ config, data }: GateFlags): string | undefined {
  const named = config ?? (process.env.POSTERN_CONFIG || undefined);
  if (named !== undefined || data !== undefined || process.env.POSTERN_DATA) return named;
  return existsSync(USUAL_CONFIG) ? USUAL_CONFIG : undefined;
}

/** The rest of the file is left alone: it may be half edited, or name files that only the gate can read. */
function readKey(toml: string, base: string, name: Place): string | undefined {
  const [table, key] = [parseToml(toml), keyOf(name)];
  const entry = table.get(key);
  if (entry) return new Table([[key, entry]]).read({ [key]: SETTINGS[name] }, base)[key];
  const inner = [...table.values()].flatMap(({ value }) => value);
  const misplaced = inner.find((it): it is Table => it instanceof Table && it.has(key))?.get(key);
  if (misplaced) throw new ConfigError(misplaced.line, `${key} must come before the first table`);
  return undefined;
}
