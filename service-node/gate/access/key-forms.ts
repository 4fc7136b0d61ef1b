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
const IN_PATH = new RegExp(`^${PREFIX}(${KEY_PATTERN})(?=[/?]|$)`, 'i');
const IN_HOST = new RegExp(`^(${KEY_PATTERN})\\.(?=.)`, 'i');
/** Clients repeat their address in `Referer`, `Origin`, and DAV's `Destination` and `If`. */
const IN_HEADER = new RegExp(`${PREFIX}${KEY_PATTERN}(/?)|${KEY_PATTERN}\\.`, 'gi');
const ANYWHERE = new RegExp(KEY_PATTERN, 'i');
const cookiesIn = cookieReader(ACCESS_COOKIE);

export function hasKeyInHost({ headers }: IncomingMessage): boolean {
  return IN_HOST.test(headers.host ?? '');
}

/** In the header and the cookie, which no site is given. */
export function keysBeside(request: IncomingMessage): string[] {
  const header = headerOf(request, HEADERS.access);
  const cookies = request.headers.cookie?.includes(ACCESS_COOKIE)
    ? cookiesIn(request.headers.cookie)
    : [];
  return header === undefined ? cookies : [header.toLowerCase(), ...cookies];
}

/** Leaves the request as it would be without the key, whether or not that is a good one. */
export function takeKeyFromUrl(visit: Visit): KeyInUrl | undefined {
  const { request } = visit;
  const { url = '', headers } = request;
  const [inPath, inHost] = [IN_PATH.exec(url), IN_HOST.exec(headers.host ?? '')];
  const key = (inPath ?? inHost)?.[1]?.toLowerCase();
  if (key === undefined && !ANYWHERE.test(headers.referer ?? headers.origin ?? ''))
    return undefined;
  scrubHeaders(request);
  visit.site = siteOf(headers.host ?? '') ?? '';
  if (key === undefined) return undefined;
  const rest = url.slice(inPath?.[0].length ?? 0);
  if (inPath) request.url = rest.startsWith('/') ? rest : `/${rest}`;
  return { key, place: inPath ? 'path' : 'host', isLink: !rest.startsWith('/') && rest !== '*' };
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

function scrubHeaders({ headers, headersDistinct, rawHeaders }: IncomingMessage): void {
  const scrub = (value: string): string =>
    value.replace(IN_HEADER, (_, slash: string | undefined) => (slash === undefined ? '' : '/'));
  for (const [at, value] of rawHeaders.entries()) if (at % 2 === 1) rawHeaders[at] = scrub(value);
  for (const view of [headers, headersDistinct] as NodeJS.Dict<string | string[]>[]) {
    for (const [name, value = ''] of Object.entries(view)) {
      view[name] = Array.isArray(value) ? value.map(scrub) : scrub(value);
    }
  }
}
