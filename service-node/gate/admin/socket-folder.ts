/** The sockets in a data folder: one for each gate that runs from it, and any that killed gates left. */

import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { constants, open, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { MAX_SOCKET_PATH_BYTES } from '../../common/http/endpoint.js';

export interface SocketFolder {
  /** Good until `close`. */
  pathOf(name: string): string;
  names(): Promise<string[]>;
  close(): Promise<void>;
}

export const newSocketName = (): string => `admin-${randomBytes(4).toString('hex')}.sock`;
const SOCKET_NAME = /^admin-[0-9a-f]{8}\.sock$/;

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
