/** Whether a request began on this site, and so may be repeated as the site's own. */

import type { IncomingMessage } from 'node:http';

/** Chromium relabels whatever a script reloads as same-origin, so nothing less may be resent. */
export function comesFromAnotherOrigin({ headers }: IncomingMessage): boolean {
  const { origin, host, 'sec-fetch-site': relation } = headers;
  if (relation !== undefined) return relation !== 'same-origin' && relation !== 'none';
  return origin !== undefined && origin.replace(/^https?:\/\//, '') !== host;
}

/** Under `Referrer-Policy: no-referrer` a form's origin is `null`, on this site as on any other. */
export function formSourceOf(request: IncomingMessage): 'form' | 'foreign-form' | 'unsure-form' {
  const { origin, 'sec-fetch-site': relation } = request.headers;
  if (!comesFromAnotherOrigin(request)) return 'form';
  return relation === undefined && origin === 'null' ? 'unsure-form' : 'foreign-form';
}

/** Browsers send no `Sec-Fetch-Site` to what they deem insecure, and a link can hide its referrer. */
export function mayBeForeignLink(request: IncomingMessage): boolean {
  const { host, referer = '', 'sec-fetch-site': relation } = request.headers;
  if (relation !== undefined) return comesFromAnotherOrigin(request);
  return !referer.replace(/^https?:\/\//, '').startsWith(`${host}/`);
}
