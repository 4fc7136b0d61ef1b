/** Who may use the admin listener. Loopback alone is not enough: a browser can be sent there. */

import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isLoopback } from '../../common/http/loopback.js';

/** A page that has rebound its own name to loopback still sends that name. A tunnel changes the port. */
export function namesLoopback({ headers: { host = '' } }: IncomingMessage): boolean {
  const [, ipv6, name] = /^(?:\[([0-9a-f:]+)\]|([\w.]+))(?::\d+)?$/i.exec(host) ?? [];
  return isLoopback(ipv6 ?? name ?? '');
}

export function comesFromAnotherPage({ headers }: IncomingMessage): boolean {
  const { origin, host, 'sec-fetch-site': relation = 'none' } = headers;
  if (origin !== undefined && origin !== `http://${host}`) return true;
  return relation !== 'none' && relation !== 'same-origin';
}

/** Never a cookie, which a browser would send by itself, and to every port of this host. */
export function bearsSecret({ headers }: IncomingMessage, secret: string | undefined): boolean {
  const [, given = ''] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '') ?? [];
  return secret !== undefined && timingSafeEqual(digest(given), digest(secret));
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
