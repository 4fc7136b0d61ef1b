/** Whether a challenge page without script may refresh itself until the wait is over. */

import type { IncomingMessage } from 'node:http';
import { mayBeForeignLink, passesIn } from '../http/visit.js';
import { hasMark } from './cookies.js';

export function mayRefresh(request: IncomingMessage): boolean {
  // A refresh counts as the site's own request, to its CSRF checks and to the extension's limits.
  if (mayBeForeignLink(request)) return false;
  // One that comes back without our cookies would do so for ever.
  return !looksRefreshed(request) || hasMark(request) || passesIn(request).length > 0;
}

/** Some reloads look the same. Their visitors are only asked to reload once more. */
function looksRefreshed({ headers, url }: IncomingMessage): boolean {
  const { referer, host, 'cache-control': caching, 'sec-fetch-site': relation } = headers;
  if (referer?.endsWith(`//${host}${url}`)) return true;
  // Some browsers are set to send no referrer, or only its origin.
  const namesNoPage = referer === undefined || referer.endsWith(`//${host}/`);
  return namesNoPage && caching === 'max-age=0' && relation !== 'none';
}
