/** The admin files in a data folder: two secrets, the listener's address, and each gate's socket. */

import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { constants, open, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as v from 'valibot';
import type { Address } from '../../../sdk-ts/net/address.js';
import { cannotUse, ignoring } from '../../common/errors.js';
import { MAX_SOCKET_PATH_BYTES } from '../../common/http/socket-file.js';
import type { Log } from '../../common/log.js';
import { readDigits } from '../../common/secret.js';
import { writePrivateFile } from '../../common/secret-file.js';

const VERSION = 1;
const SOCKET_NAME = /^admin-[0-9a-f]{8}\.sock$/;
const Note = v.object({ version: v.literal(VERSION), host: v.string(), port: v.number() });
const Newer = v.object({ version: v.pipe(v.number(), v.gtValue(VERSION)) });

/** Each is apart from the gate's secret, so that it can be shared or replaced without voiding tokens. */
export const secretFileIn = (data: string): string => join(data, 'admin-secret');
export const metricsSecretFileIn = (data: string): string => join(data, 'metrics-secret');
export const noteFileIn = (data: string): string => join(data, 'admin.json');

export function readSecret(path: string, log?: Log): Promise<string> {
  const kind = path.endsWith('metrics-secret') ? 'metrics' : 'admin';
  return readDigits(path, log).catch(cannotUse(`the ${kind} secret ${path}`));
}

/** Writes the address for scripts. The result removes it again, unless another gate replaced it. */
export async function noteAddress(data: string, address: Address): Promise<() => Promise<void>> {
  const [path, text] = [noteFileIn(data), `${JSON.stringify({ version: VERSION, ...address })}\n`];
  const isOurs = async (): Promise<boolean> =>
    (await readFile(path, 'utf8').catch(() => {})) === text;
  const write = (): Promise<void> => writePrivateFile(path, text);
  if (!(await isOurs())) {
    // An old note names a port that is no longer ours. Removing it may also free enough space.
    await write().catch(() => rm(path, { force: true }).then(write));
  }
  return async () => {
    // On a disk that has become read-only it has to stay.
    if (await isOurs()) await rm(path, { force: true }).catch(() => {});
  };
}

/** Undefined if there is no note. A killed gate leaves one behind, so the port may be anybody's. */
export function findAddress(data: string): Promise<Address | undefined> {
  const parse = (text: string): Address => {
    const note: unknown = JSON.parse(text);
    if (v.is(Newer, note)) throw new Error('it is from a newer Postern');
    if (!v.is(Note, note)) throw new Error('it is damaged');
    return { host: note.host, port: note.port };
  };
  const path = noteFileIn(data);
  return readFile(path, 'utf8').then(parse, ignoring('ENOENT')).catch(cannotUse(path));
}

export interface SocketFolder {
  /** Good until `close`. */
  pathOf(name: string): string;
  names(): Promise<string[]>;
  close(): Promise<void>;
}

export const newSocketName = (): string => `admin-${randomBytes(4).toString('hex')}.sock`;

/** Linux has a short path for any open folder, which also follows the folder when it is moved. */
export async function openSocketFolder(data: string): Promise<SocketFolder> {
  const handle = await open(data, constants.O_RDONLY | constants.O_DIRECTORY);
  const short = `/proc/self/fd/${handle.fd}`;
  const folder = existsSync(short) ? short : data;
  return {
    pathOf(name) {
      const path = join(folder, name);
      if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return path;
      throw new Error(`${path} is too long for a socket: name the folder by a shorter link`);
    },
    names: async () => (await readdir(folder)).filter((name) => SOCKET_NAME.test(name)),
    close: () => handle.close(),
  };
}
