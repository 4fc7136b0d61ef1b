/** The file of a Unix socket, which may have to outlast the process that made it. */

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { lstatSync, unlinkSync } from 'node:fs';
import { chmod, lstat, rename } from 'node:fs/promises';
import { connect, type Server } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { codeOf } from '../errors.js';

/** What fits on every system. Node would cut a longer path short, and listen there. */
export const MAX_SOCKET_PATH_BYTES = 103;

const owners = new WeakMap<Server, () => void>();

/** Throws unless the path is free, or is a socket that a killed process has left behind. */
export async function requireFree(path: string): Promise<void> {
  if (Buffer.byteLength(path) > MAX_SOCKET_PATH_BYTES) {
    throw new Error(`${path} is longer than the ${MAX_SOCKET_PATH_BYTES} bytes of a socket's path`);
  }
  const found = await lstat(path).catch(() => undefined);
  if (found === undefined) return;
  if (!found.isSocket()) throw new Error(`${path} exists and is not a socket`);
  if (await isAbandoned(path)) return;
  throw Object.assign(new Error(`${path} is in use by another process`), { code: 'EADDRINUSE' });
}

/**
 * Listens under another name, and renames that. So a socket that is there is replaced with no gap,
 * and Node, which removes the name that it bound, leaves the file for a successor.
 */
export async function listenOnFile(server: Server, path: string, backlog: number): Promise<void> {
  const draft = draftOf(path);
  await once(server.listen({ path: draft, backlog }), 'listening').catch((error: Error) => {
    throw new Error(error.message.replace(draft, path), { cause: error });
  });
  try {
    // Tor usually runs as another user, who is let in through the group.
    await chmod(draft, 0o660);
    await rename(draft, path);
  } catch (error) {
    server.close();
    throw error;
  }
  removeOnClose(server, path);
}

function draftOf(path: string): string {
  const suffix = randomBytes(4).toString('hex');
  const longer = `${path}.${suffix}`;
  if (Buffer.byteLength(longer) <= MAX_SOCKET_PATH_BYTES) return longer;
  return join(dirname(path), suffix.slice(0, Buffer.byteLength(basename(path))));
}

/** The file goes with the server, unless another has replaced it or `leaveFile` is called. */
export function removeOnClose(server: Server, path: string): void {
  const remove = removerOf(path);
  owners.set(server.once('close', remove), remove);
}

export function leaveFile(server: Server): void {
  const remove = owners.get(server);
  if (remove) server.off('close', remove);
}

function removerOf(path: string): () => void {
  // An inode's number alone is soon used again.
  const identity = (): string => {
    const found = lstatSync(path, { bigint: true, throwIfNoEntry: false });
    return `${found?.ino} ${found?.mtimeNs}`;
  };
  const ours = identity();
  return () => {
    try {
      if (identity() === ours) unlinkSync(path);
    } catch {
      // The next start replaces it.
    }
  };
}

/** True only if nobody listens. A gate that hangs, or is another user's, still counts as there. */
export async function isAbandoned(path: string): Promise<boolean> {
  const probe = connect({ path });
  const code = await once(probe, 'connect').then(() => undefined, codeOf);
  probe.destroy();
  return code === 'ECONNREFUSED' || code === 'ENOENT';
}
