/** What one request and the site's response show of a login. */

import { mediaTypeOf } from '../../../sdk-ts/wire/names.js';
import { sha256 } from '../../common/hash.js';
import { pathOf } from '../../common/http/request.js';
import { cookiesOfSite } from '../http/forwarded-headers.js';
import { audienceOf, type Visit } from '../http/visit.js';

/** Reads the site's response headers by lower-case name. Repeats are joined with commas. */
export type ReadHeader = (name: string) => string | undefined;

/** The site's own cookies: each name's first value. */
export type Jar = Map<string, string>;

/** The comma in an `Expires` is followed by no name and equals sign. */
const NEXT_COOKIE = /,(?=\s*[^\s;,=]+=)/;
/** As a word of its own, or the last of several in camel case. */
const LOGOUT = /(?<![a-z])(log|sign)[-_]?(out|off)(?![a-z])/i;
const CAMEL_CASE = /(?<=[a-z])(?=Log|Sign)/g;
/** Browsers keep about this many for a site. */
const MAX_COOKIES = 180;

export function jarOf({ request }: Visit): Jar {
  const pairs = cookiesOfSite(request.headers.cookie ?? '').split(';', MAX_COOKIES);
  return new Map(
    pairs
      .map(pairIn)
      .filter(([name]) => name !== '')
      .reverse(),
  );
}

/** A Bloom filter of 64 bits. With five names in it, one other in a hundred seems to be there. */
export function bitsOf(names: Iterable<string>): bigint {
  let bits = 0n;
  for (const name of names) {
    for (const byte of sha256(name).subarray(0, 3)) bits |= 1n << BigInt(byte % 64);
  }
  return bits;
}

export class Exchange {
  readonly visit: Visit;
  readonly status: number;
  readonly before: Jar;
  /** What the browser holds once it has the response. */
  readonly after: Jar;
  readonly #isHtml: boolean;

  /** `now` is the host's time, in seconds. */
  constructor(visit: Visit, status: number, header: ReadHeader, now: number) {
    this.visit = visit;
    this.status = status;
    this.#isHtml = mediaTypeOf(header('content-type')) === 'text/html';
    this.before = jarOf(visit);
    this.after = new Map(/"(cookies|\*)"/.test(header('clear-site-data') ?? '') ? [] : this.before);
    for (const cookie of header('set-cookie')?.split(NEXT_COOKIE) ?? []) {
      const [name, value] = pairIn(cookie.replace(/;.*/s, ''));
      if (value === '' || value === '""' || hasExpired(cookie, now)) this.after.delete(name);
      else this.after.set(name, value);
    }
  }

  /** A link from another site is opened without `SameSite=Strict` cookies, and so shows nothing. */
  get isOwnPage(): boolean {
    const { request } = this.visit;
    const isPage = this.status === 200 && this.#isHtml && audienceOf(request) === 'navigation';
    return isPage && request.headers['sec-fetch-site'] !== 'cross-site';
  }

  /** A login or a logout is a form, or else ends in a redirect. */
  get isAction(): boolean {
    const { method } = this.visit.request;
    const isRedirect = this.status >= 301 && this.status <= 308 && this.status !== 304;
    return isRedirect || (method !== 'GET' && method !== 'HEAD');
  }

  /** `names` is as `bitsOf` gives it. */
  removesOneOf(names: bigint): boolean {
    const removed = [...this.before.keys()].filter((name) => !this.after.has(name));
    return removed.some((name) => (bitsOf([name]) & ~names) === 0n);
  }

  /** A search for the word is a page that has it in its query. */
  get isLogout(): boolean {
    return this.namesLogout && (this.isAction || hasLogoutIn(pathOf(this.visit.request.url ?? '')));
  }

  /** For a site that forgets the session and leaves its cookie. An icon of that name is neither. */
  get namesLogout(): boolean {
    const isDone = this.status < 400 && (this.isAction || this.#isHtml);
    return isDone && hasLogoutIn(this.visit.request.url ?? '');
  }
}

function hasLogoutIn(text: string): boolean {
  return LOGOUT.test(text.replace(CAMEL_CASE, ' '));
}

function pairIn(text: string): [name: string, value: string] {
  const at = text.indexOf('=');
  return [text.slice(0, Math.max(0, at)).trim(), text.slice(at + 1).trim()];
}

/** `Max-Age` wins over `Expires` (RFC 6265, section 5.3). */
function hasExpired(cookie: string, now: number): boolean {
  const maxAge = /;\s*max-age\s*=\s*(-?\d+)/i.exec(cookie)?.[1];
  if (maxAge !== undefined) return Number(maxAge) <= 0;
  return Date.parse(/;\s*expires\s*=([^;]*)/i.exec(cookie)?.[1] ?? '') <= now * 1000;
}
