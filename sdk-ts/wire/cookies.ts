/** Reads cookies (RFC 6265, section 4.2.1) and writes them. A name may have several values. */

import { LANGUAGE_COOKIE, MARK_COOKIE, PASS_COOKIE, TICKET_COOKIE } from './names.js';

export interface DeliveredPass {
  /** `postern=VALUE`, as it goes in a `Cookie` header. */
  pair: string;
  /** How long it lasts; 0 if the gate does not say. */
  seconds: number;
}

/** A subdomain can plant a cookie of the same name, so the first is not always ours. */
const MAX_VALUES = 3;
const SET_PASS = new RegExp(`^${PASS_COOKIE}=[\\w-]{1,256}(?=;|$)`);

function pairsNamed(pattern: string): RegExp {
  return new RegExp(`(?:^|;)[ \\t]*${pattern}=([^;]*)`, 'g');
}

/** Returns a function that finds the first few values of one cookie in a `Cookie` header. */
export function cookieReader(name: string): (header: string | undefined) => string[] {
  const pairs = pairsNamed(name);
  return (header = '') => {
    const values: string[] = [];
    for (pairs.lastIndex = 0; values.length < MAX_VALUES; ) {
      const value = pairs.exec(header)?.[1];
      if (value === undefined) break;
      values.push(value.trim());
    }
    return values;
  };
}

export const passesIn = cookieReader(PASS_COOKIE);

/** Returns a function that takes cookies out of a `Cookie` header, and leaves the rest as it is. */
export function cookieRemover(...names: string[]): (header: string) => string {
  const pairs = pairsNamed(`(?:${names.join('|')})`);
  return (header) => header.replace(pairs, '').replace(/^[; \t]+/, '');
}

/** A token must not travel with the last pass, or the site could chain one pass to the next for ever. */
export const withoutGateCookies = cookieRemover(
  PASS_COOKIE,
  MARK_COOKIE,
  TICKET_COOKIE,
  LANGUAGE_COOKIE,
);

/** A `Set-Cookie` header. With no `seconds` it lasts for the session, and with 0 it is removed. */
export function setCookie(name: string, value: string, seconds?: number, path = '/'): string {
  const life = seconds === undefined ? '' : `; Max-Age=${seconds}`;
  return `${name}=${value}${life}; Path=${path}; HttpOnly; SameSite=Lax`;
}

/** The pass among a response's `Set-Cookie` headers. */
export function passIn(setCookies: readonly string[]): DeliveredPass | undefined {
  for (const cookie of setCookies) {
    const [pair] = SET_PASS.exec(cookie) ?? [];
    if (pair) return { pair, seconds: Number(/; *max-age=(\d{1,9})/i.exec(cookie)?.[1] ?? 0) };
  }
  return undefined;
}
