/** The cookies that `[members]` names, and where a request has brought them. */

import { TLSSocket } from 'node:tls';
import { sha256 } from '../../common/hash.js';
import type { Secret } from '../../common/secret.js';
import type { Visit } from '../http/visit.js';
import { Wildcard } from '../wildcard.js';
import type { Jar } from './exchange.js';

export interface Session {
  /** A keyed hash of the cookies, and of the site and member key that they count for. */
  id: string;
  cookie: string;
}

const MAX_COOKIE_LENGTH = 8192;

/** As a `Cookie` header. Undefined unless each of the names is there. */
export function loginCookieIn(
  jar: Jar,
  patterns: readonly string[] | undefined,
): string | undefined {
  const found = patterns?.map((pattern) => namedBy(pattern, jar));
  if (found === undefined || found.some((pairs) => pairs.length === 0)) return undefined;
  const cookie = [...new Set(found.flat())].sort().join('; ');
  return cookie.length <= MAX_COOKIE_LENGTH ? cookie : undefined;
}

export function sessionOf(secret: Secret, scope: string, cookie: string): Session {
  return { cookie, id: secret.derive('session', scope, cookie).toString('hex', 0, 16) };
}

/** A hash that tells a site's schemes and subdomains apart, since only some may know of logins. */
export function originOf({ request: { socket, headers } }: Visit): bigint {
  const scheme = socket instanceof TLSSocket ? 'https' : headers['x-forwarded-proto'];
  return sha256(`${scheme ?? 'http'}://${headers.host?.toLowerCase()}`).readBigUInt64BE();
}

function namedBy(pattern: string, jar: Jar): string[] {
  const names = new Wildcard(pattern);
  return [...jar].filter(([name]) => names.matches(name)).map((pair) => pair.join('='));
}
