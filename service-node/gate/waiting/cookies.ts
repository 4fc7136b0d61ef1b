/** The two cookies of a wait, and what they show of a browser. Both are removed when it ends. */

import type { IncomingMessage } from 'node:http';
import { cookieReader, passesIn, setCookie } from '../../../sdk-ts/wire/cookies.js';
import { MARK_COOKIE, TICKET_COOKIE } from '../../../sdk-ts/wire/names.js';
import { mayBeForeignLink } from '../http/origins.js';
import { TICKET_SECONDS } from './ticket-queue.js';

const MARK_SECONDS = 120;

export const SET_MARK = setCookie(MARK_COOKIE, '1', MARK_SECONDS);
export const ticketsIn = cookieReader(TICKET_COOKIE);
const marksIn = cookieReader(MARK_COOKIE);

export function setTicket(value: string, path: string): string {
  return setCookie(TICKET_COOKIE, value, TICKET_SECONDS, path);
}

export function clearBoth(path: string): string[] {
  return [setCookie(TICKET_COOKIE, '', 0, path), setCookie(MARK_COOKIE, '', 0)];
}

export function hasMark({ headers }: IncomingMessage): boolean {
  return marksIn(headers.cookie).length > 0;
}

export function mayRefresh(request: IncomingMessage): boolean {
  // A refresh counts as the site's own request, to its CSRF checks and to the extension's limits.
  if (mayBeForeignLink(request)) return false;
  if (!looksRefreshed(request)) return true;
  // A page that refreshes without our cookies would do so for ever.
  return hasMark(request) || passesIn(request.headers.cookie).length > 0;
}

/** Some reloads look the same. Their visitors are only asked to reload once more. */
function looksRefreshed({ headers, url }: IncomingMessage): boolean {
  const { referer, host, 'cache-control': caching, 'sec-fetch-site': relation } = headers;
  if (referer?.endsWith(`//${host}${url}`)) return true;
  // Some browsers are set to send no referrer, or only its origin.
  const namesNoPage = referer === undefined || referer.endsWith(`//${host}/`);
  return namesNoPage && caching === 'max-age=0' && relation !== 'none';
}
