/** How the publisher reaches a directory without showing it where the site is hosted. */

import { isIPv4 } from 'node:net';
import { platform } from '#platform';
import { PosternError } from '../../sdk-ts/errors.js';
import { DirectoryClient, directoryOrigin } from '../../sdk-ts/lookup/directory-client.js';

/** A directory names its own price, and must not be able to keep the gate's processor busy. */
const MAX_WORK_SECONDS = 60;

export interface Destination {
  host: string;
  /** Each client has a circuit of its own, so that no connection joins two periods' keys. */
  connect(): DirectoryClient;
}

export function destination(
  url: string | URL,
  socks: string | undefined,
  signal: AbortSignal,
): Destination {
  const origin = directoryOrigin(url);
  const isLocal = isLoopback(origin.hostname);
  if (!isLocal && socks === undefined) {
    const message = `publishing to ${origin.host} needs --socks: only Tor hides where this site is hosted`;
    throw new PosternError('invalid-argument', message);
  }
  // A wrong proxy is to be reported now, even if no directory needs it.
  platform.createTransport(socks);
  const options = { signal, maxSeconds: MAX_WORK_SECONDS };
  // Tor refuses to connect to loopback.
  const proxy = isLocal ? undefined : socks;
  return {
    host: origin.host,
    connect: () => new DirectoryClient(origin, platform.createTransport(proxy), options),
  };
}

function isLoopback(hostname: string): boolean {
  if (isIPv4(hostname)) return hostname.startsWith('127.');
  return hostname === 'localhost' || hostname === '[::1]';
}
