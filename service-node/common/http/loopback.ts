import { BlockList, isIPv6 } from 'node:net';
import { PosternError } from '../../../sdk-ts/errors.js';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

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
  throw new PosternError(
    'invalid-argument',
    `the admin listener must be on loopback, such as 127.0.0.1, not ${host}: reach it from elsewhere through an SSH tunnel`,
  );
}
