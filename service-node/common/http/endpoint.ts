/** TCP addresses and Unix sockets: naming them, and listening on them. */

import { once } from 'node:events';
import { type AddressInfo, BlockList, isIPv6, type Server } from 'node:net';
import { invalid } from '../../../sdk-ts/errors.js';
import type { Address } from '../../../sdk-ts/net/address.js';
import { cannot } from '../errors.js';
import { listenOnFile, requireFree } from './socket-file.js';

export type Endpoint = Address | { path: string };

/** Resolves to `unix:PATH` or `HOST:PORT`, with the real port if 0 was asked for. */
export type Bind = (server: Server, at: Endpoint) => Promise<string>;

export const BACKLOG = 4096;
const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export const bind: Bind = (server, at) => listenAt(server, at).catch(cannot('listen'));

async function listenAt(server: Server, at: Endpoint): Promise<string> {
  if ('path' in at) {
    await requireFree(at.path);
    await listenOnFile(server, at.path, BACKLOG);
    return formatEndpoint(at);
  }
  await once(server.listen({ host: at.host, port: at.port, backlog: BACKLOG }), 'listening');
  const { address: host, port } = server.address() as AddressInfo;
  return formatEndpoint({ host, port });
}

export function formatEndpoint(at: Endpoint): string {
  if ('path' in at) return `unix:${at.path}`;
  return `${at.host.includes(':') ? `[${at.host}]` : at.host}:${at.port}`;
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
