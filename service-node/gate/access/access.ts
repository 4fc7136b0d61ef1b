/** Admits a request on its access key, and turns a key in a browser's address into a cookie. */

import type { IncomingMessage } from 'node:http';
import { ACCESS_COOKIE, HEADERS } from '../../../sdk-ts/wire/names.js';
import { beforeHead } from '../embedding/head.js';
import { addCookie } from '../http/cookies.js';
import type { Refuse } from '../http/refuse.js';
import { respond } from '../http/respond.js';
import type { Visit } from '../http/visit.js';
import { badRequest, Refusal } from '../refusal.js';
import type { AccessKeys } from './access-keys.js';
import {
  ACCESS_PREFIX,
  hasKeyInUrl,
  type KeyInUrl,
  keysBeside,
  mayRepeatKey,
  scrubHeaders,
  takeKeyFromUrl,
  withKey,
} from './key-forms.js';

type Handler = (visit: Visit) => void;

/** The longest that browsers keep a cookie. */
const COOKIE_SECONDS = 400 * 86_400;
const MISPLACED = badRequest(
  `an access key goes after ${ACCESS_PREFIX}, or in front of an onion address`,
);

/** Returns a function that sets `visit.access`, and returns a handler if the gate is to answer by itself. */
export function createAccess(
  keys: AccessKeys,
  refuse: Refuse,
): (visit: Visit) => Handler | undefined {
  const enter: (visit: Visit, inUrl: KeyInUrl) => void = (visit, { key, place }) => {
    const { url = '/', headers } = visit.request;
    if (keys.passFor(key) === undefined) return refuse(visit, new Refusal('access-invalid'));
    addCookie(visit, ACCESS_COOKIE, key, COOKIE_SECONDS);
    // With two slashes, the path would lead to another site.
    const location = (place === 'host' ? `//${headers.host}` : '') + url.replace(/^[/\\]+/, '/');
    respond(visit, 303, { location, 'referrer-policy': 'no-referrer' }, '');
  };

  return (visit) => {
    const { request } = visit;
    const hasKey = hasKeyInUrl(request);
    const inUrl = hasKey ? takeKeyFromUrl(visit) : undefined;
    const shown = inUrl ? [inUrl.key, ...keysBeside(request)] : keysBeside(request);
    const isMisplaced = hasKey && inUrl === undefined;
    if (hasKey || HEADERS.access in request.headers || mayRepeatKey(request)) scrubHeaders(visit);
    if (isMisplaced || (hasKey && hasKeyInUrl(request))) return () => refuse(visit, MISPLACED);
    if (shown.length === 0) return undefined;
    for (const key of shown) visit.access ??= keys.passFor(key);
    visit.hasBadKey = visit.access === undefined;
    if (inUrl === undefined) return undefined;
    // The site's scripts could read the key in the address. A monitor may ask for HTML, but keeps no cookie.
    const isOpened = inUrl.isLink || isFromBrowser(request);
    if (isOpened && /^(GET|HEAD)$/.test(request.method ?? '')) return () => enter(visit, inUrl);
    keepKeyInRedirects(visit, inUrl);
    return undefined;
  };
}

/** Browsers send no `Sec-Fetch-Mode` to what they deem insecure. */
function isFromBrowser({ headers }: IncomingMessage): boolean {
  return headers['sec-fetch-mode'] === 'navigate' || headers['upgrade-insecure-requests'] === '1';
}

function keepKeyInRedirects({ request, response }: Visit, inUrl: KeyInUrl): void {
  beforeHead(response, () => {
    const location = response.getHeader('location')?.toString();
    if (location)
      response.setHeader('location', withKey(location, request.headers.host ?? '', inUrl));
  });
}
