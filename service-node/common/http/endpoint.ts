/** TCP addresses and Unix sockets: naming them, and listening on them. */

import { once } from 'node:events';
import { chmod, lstat, unlink } from 'node:fs/promises';
import { type AddressInfo, BlockList, connect, isIPv6, type Server } from 'node:net';
import { invalid } from '../../../sdk-ts/errors.js';
import type { Address } from '../../../sdk-ts/net/address.js';
import { cannot, codeOf } from '../errors.js';

export type Endpoint = Address | { path: string };

/** What fits on every system. Node would cut a longer path short, and listen there. */
export const MAX_SOCKET_PATH_BYTES = 103;
const BACKLOG = 4096;
const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/** Resolves to `unix:PATH` or `HOST:PORT`, with the real port if 0 was asked for. */
export function bind(server: Server, at: Endpoint): Promise<string> {
  return listenAt(server, at).catch(cannot('listen'));
}

async function listenAt(server: Server, at: Endpoint): Promise<string> {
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
  if (!(await isAbandoned(path))) throw new Error(`${path} is in use by another process`);
  await unlink(path);
}

/** True only if nobody listens. A gate that hangs, or is another user's, still counts as there. */
export async function isAbandoned(path: string): Promise<boolean> {
  const probe = connect({ path });
  const code = await once(probe, 'connect').then(() => undefined, codeOf);
  probe.destroy();
  return code === 'ECONNREFUSED' || code === 'ENOENT';
}

/** No name but `localhost` counts, since DNS could make any other point anywhere. */
export function isLoopback(host: string): boolean {
  return /^localhost$/i.test(host) || LOOPBACK.check(host, isIPv6(host) ? 'ipv6' : 'ipv4');
}

/** Tor refuses to connect to these. */
export function isLocal({ hostname }: URL): boolean {
  return isLoopback(hostname.replace(/[[\]]/g, ''));
}

/** The IP address to use for an admin listener's host. Throws unless it is on loopback. */
export function loopbackAddress(host: string): string {
  if (isLoopback(host)) return /^localhost$/i.test(host) ? '127.0.0.1' : host;
  throw invalid(
    `the admin listener must be on loopback, such as 127.0.0.1, not ${host}: reach it from elsewhere through an SSH tunnel`,
  );
}
