/** Puts a server on a TCP port or a Unix socket. */

import { once } from 'node:events';
import { chmod, lstat, unlink } from 'node:fs/promises';
import { type AddressInfo, connect, type Server } from 'node:net';

export type Endpoint = { host: string; port: number } | { path: string };

/** What fits on every system. Node would cut a longer path short, and listen there. */
export const MAX_SOCKET_PATH_BYTES = 103;
const BACKLOG = 4096;

/** Resolves to `unix:PATH` or `HOST:PORT`, with the real port if 0 was asked for. */
export async function bind(server: Server, at: Endpoint): Promise<string> {
  if (!('path' in at)) {
    await once(server.listen({ host: at.host, port: at.port, backlog: BACKLOG }), 'listening');
    const { address: host, port } = server.address() as AddressInfo;
    return formatEndpoint({ host, port });
  }
  const { path } = at;
  if (Buffer.byteLength(path) > MAX_SOCKET_PATH_BYTES) {
    throw new Error(`${path} is longer than the ${MAX_SOCKET_PATH_BYTES} bytes of a socket's path`);
  }
  await removeIfStale(path);
  await once(server.listen({ path, backlog: BACKLOG }), 'listening');
  // Tor usually runs as another user, who is let in through the group.
  await chmod(path, 0o660).catch((error: unknown) => {
    server.close();
    throw error;
  });
  return formatEndpoint(at);
}

export function formatEndpoint(at: Endpoint): string {
  if ('path' in at) return `unix:${at.path}`;
  return `${at.host.includes(':') ? `[${at.host}]` : at.host}:${at.port}`;
}

/** A process that was killed leaves its socket's file behind. */
async function removeIfStale(path: string): Promise<void> {
  const found = await lstat(path).catch(() => undefined);
  if (found === undefined) return;
  if (!found.isSocket()) throw new Error(`${path} exists and is not a socket`);
  const probe = connect({ path });
  const isStale = await once(probe, 'connect').then(
    () => false,
    (error: NodeJS.ErrnoException) => error.code === 'ECONNREFUSED',
  );
  probe.destroy();
  if (!isStale) throw new Error(`${path} is in use by another process`);
  await unlink(path);
}
