/** Whether a request began on this site, and so may be repeated as the site's own. */

import type { IncomingMessage } from 'node:http';
import { cookieReader } from '../../../sdk-ts/wire/cookies.js';
import {
  LANGUAGE_COOKIE,
  MARK_COOKIE,
  MEMBER_COOKIE,
  PASS_COOKIE,
} from '../../../sdk-ts/wire/names.js';

/** All are `SameSite=Lax`, so no browser sends one with another site's form. */
const ownCookiesIn = cookieReader(
  `(?:${[PASS_COOKIE, MARK_COOKIE, MEMBER_COOKIE, LANGUAGE_COOKIE].join('|')})`,
);

/** Chromium relabels whatever a script reloads as same-origin, so nothing less may be resent. */
export function comesFromAnotherOrigin({ headers }: IncomingMessage): boolean {
  const { origin, host, 'sec-fetch-site': relation } = headers;
  if (relation !== undefined) return relation !== 'same-origin' && relation !== 'none';
  return origin !== undefined && origin.replace(/^https?:\/\//, '') !== host;
}

/** Under `Referrer-Policy: no-referrer` a form's origin is `null`, on this site as on any other. */
export function formSourceOf(request: IncomingMessage): 'form' | 'foreign-form' | 'unsure-form' {
  const { origin, cookie, 'sec-fetch-site': relation } = request.headers;
  if (!comesFromAnotherOrigin(request)) return 'form';
  if (relation !== undefined || origin !== 'null') return 'foreign-form';
  return ownCookiesIn(cookie).length > 0 ? 'form' : 'unsure-form';
}

/** Browsers send no `Sec-Fetch-Site` to what they deem insecure, and a link can hide its referrer. */
export function mayBeForeignLink(request: IncomingMessage): boolean {
  const { host, referer = '', 'sec-fetch-site': relation } = request.headers;
  if (relation !== undefined) return comesFromAnotherOrigin(request);
  return !referer.replace(/^https?:\/\//, '').startsWith(`${host}/`);
}
