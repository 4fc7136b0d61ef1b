/** Finds an access key in a request, and takes it out of all that the site will see. */

import type { IncomingMessage } from 'node:http';
import { cookieReader } from '../../../sdk-ts/wire/cookies.js';
import { ACCESS_COOKIE, GATE_PREFIX, HEADERS, siteOf } from '../../../sdk-ts/wire/names.js';
import { headerOf } from '../../common/http/request.js';
import type { Visit } from '../http/visit.js';
import { KEY_PATTERN } from './key-list.js';

/** A key that came in the address. `isLink` if that ends with it. */
export interface KeyInUrl {
  key: string;
  place: 'path' | 'host';
  isLink: boolean;
}

export const ACCESS_PREFIX = `${GATE_PREFIX}access/`;

const PREFIX = ACCESS_PREFIX.replaceAll('.', '\\.');
/** A client may put its own path before the prefix, or a slash too many. */
const IN_PATH = new RegExp(`/?${PREFIX}(${KEY_PATTERN})(?=[/?]|$)`, 'i');
const IN_HOST = new RegExp(`(?<=^|\\.)(${KEY_PATTERN})\\.(?=.)`, 'i');
/** Clients repeat their address in `Referer`, `Origin`, and DAV's `Destination` and `If`. */
const IN_HEADER = new RegExp(`${PREFIX}${KEY_PATTERN}(/?)|${KEY_PATTERN}\\.?`, 'gi');
const ANYWHERE = new RegExp(KEY_PATTERN, 'i');
/** Node has acted on most of these, so the gate must not come to read them otherwise. */
const NEVER_PASSED_ON = /^(connection|expect|transfer-encoding|upgrade|postern-access)$/;
const cookiesIn = cookieReader(ACCESS_COOKIE);

export function hasKeyInUrl({ url = '', headers: { host = '' } }: IncomingMessage): boolean {
  return ANYWHERE.test(url) || ANYWHERE.test(host);
}

/** In the header and the cookie, which no site is given. */
export function keysBeside(request: IncomingMessage): string[] {
  const header = headerOf(request, HEADERS.access);
  const cookies = request.headers.cookie?.includes(ACCESS_COOKIE)
    ? cookiesIn(request.headers.cookie)
    : [];
  return header === undefined ? cookies : [header.toLowerCase(), ...cookies];
}

/** Leaves the target as it would be without the key, whether or not that is a good one. */
export function takeKeyFromUrl(visit: Visit): KeyInUrl | undefined {
  const { request } = visit;
  const { url = '', headers } = request;
  const [inPath, inHost] = [IN_PATH.exec(url), IN_HOST.exec(headers.host ?? '')];
  const key = (inPath ?? inHost)?.[1]?.toLowerCase();
  if (key === undefined) return undefined;
  if (inPath === null) return { key, place: 'host', isLink: false };
  const rest = url.slice(inPath.index + inPath[0].length);
  const path = url.slice(0, inPath.index) + rest;
  request.url = path.startsWith('/') ? path : `/${path}`;
  return { key, place: 'path', isLink: !rest.startsWith('/') };
}

/** Whether a header may repeat a key that an earlier address had. */
export function mayRepeatKey({ headers }: IncomingMessage): boolean {
  return ANYWHERE.test(headers.referer ?? '') || ANYWHERE.test(headers.origin ?? '');
}

/** A redirect to the same host, as its client must follow it to keep the key. */
export function withKey(location: string, host: string, { key, place }: KeyInUrl): string {
  const [, scheme = '', authority, rest = ''] =
    /^((?:https?:)?\/\/)([^/?#]*)(.*)/is.exec(location) ?? [];
  if (authority === undefined) {
    return place === 'path' && location.startsWith('/') ? ACCESS_PREFIX + key + location : location;
  }
  if (authority.toLowerCase() !== host.toLowerCase()) return location;
  if (place === 'host') return `${scheme}${key}.${authority}${rest}`;
  return scheme + authority + ACCESS_PREFIX + key + (rest.startsWith('/') ? rest : `/${rest}`);
}

export function scrubHeaders(visit: Visit): void {
  const { request } = visit;
  const { headers, rawHeaders } = request;
  const changed = new Set<string>();
  for (let at = 1; at < rawHeaders.length; at += 2) {
    const value = rawHeaders[at] ?? '';
    if (!ANYWHERE.test(value)) continue;
    const name = rawHeaders[at - 1]?.toLowerCase() ?? '';
    if (NEVER_PASSED_ON.test(name)) continue;
    rawHeaders[at] = scrub(value);
    changed.add(name);
  }
  for (const name of changed) {
    const value = headers[name] ?? '';
    headers[name] = Array.isArray(value) ? value.map(scrub) : scrub(value);
    request.headersDistinct[name] = request.headersDistinct[name]?.map(scrub);
  }
  visit.site = siteOf(headers.host ?? '') ?? '';
}

function scrub(value: string): string {
  return value.replace(IN_HEADER, (_, slash?: string) => (slash === undefined ? '' : '/'));
}
