/** Where the gate's cookies are sent. */

import { TLSSocket } from 'node:tls';
import { setCookie } from '../../../sdk-ts/wire/cookies.js';
import type { Visit } from './visit.js';

const ONION = /^[a-z2-7]{56}\.onion$/;
const FINAL_DOT = /\.(:\d+)?$/;

/** A `Set-Cookie` header for the whole site: an onion's subdomains are the same service. */
export function siteCookie(
  { request, site }: Pick<Visit, 'request' | 'site'>,
  ...[name, value, seconds]: [name: string, value: string, seconds?: number]
): string {
  // To a browser, a name with a final dot is another domain, so it would drop the cookie.
  const isShared = ONION.test(site) && !FINAL_DOT.test(request.headers.host ?? '');
  const domain = isShared ? `; Domain=${site}` : '';
  const secure = request.socket instanceof TLSSocket ? '; Secure' : '';
  return setCookie(name, value, seconds) + domain + secure;
}

/** Has the visit's response set a cookie, beside any pass. */
export function addCookie(visit: Visit, name: string, value: string, seconds?: number): void {
  visit.cookies = { ...visit.cookies, [name]: siteCookie(visit, name, value, seconds) };
}

/** All that the response must set. */
export function cookiesFor({ newPass, cookies }: Visit): string[] | undefined {
  if (newPass === undefined && cookies === undefined) return undefined;
  return [...(newPass === undefined ? [] : [newPass]), ...Object.values(cookies ?? {})];
}
