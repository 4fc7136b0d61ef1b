/**
 * The extension's own requests. Firefox gives them `Origin: moz-extension://<uuid>`, which is the
 * same for the life of an installation and would identify the visitor to every site.
 */

import { platform } from '#platform';
import type { OpenIssuerRoute } from '../sdk-ts/client/issuance.js';
import { anySignal } from '../sdk-ts/common/async.js';
import { isIssuance, type SocketTransport } from '../sdk-ts/net/transport.js';
import { openRoute } from '../sdk-ts/relay/route.js';
import { passIn } from '../sdk-ts/wire/cookies.js';
import { ONION_SITES } from './settings.js';

type Header = browser.webRequest._HttpHeaders;
type OwnRequest = browser.webRequest._OnBeforeSendHeadersDetails;

/** Long enough for a new circuit under attack; a gate that stalls cannot hold us longer. */
const TIMEOUT_MS = 90_000;

/** `fetch` can neither send nor read a cookie, so a pass goes to and from the hooks under this name. */
const PASS_HEADER = 'x-postern-pass';

export function isOwnRequest({ originUrl }: { originUrl?: string | undefined }): boolean {
  return originUrl?.startsWith(browser.runtime.getURL('')) ?? false;
}

/** A WebSocket cannot be told to leave out cookies, and a relay could set one. */
export function withoutIdentifiers({ url, type, requestHeaders = [] }: OwnRequest): Header[] {
  const identifiers = type === 'websocket' ? /^(origin|referer|cookie)$/i : /^(origin|referer)$/i;
  const headers = requestHeaders
    .filter(({ name }) => !identifiers.test(name))
    .map((header) =>
      header.name.toLowerCase() === PASS_HEADER ? { ...header, name: 'Cookie' } : header,
    );
  if (!isIssuance(new URL(url))) return headers;
  // An extension cannot choose its circuit. A new connection for each request is the next best thing.
  const others = headers.filter(({ name }) => !/^connection$/i.test(name));
  return [...others, { name: 'Connection', value: 'close' }];
}

/** Lets `transport` read the pass in the answer to one of its requests. */
export function withPassShown(headers: Header[] = []): Header[] {
  const value = valuesOf(headers, 'set-cookie').find((cookie) => passIn([cookie]));
  return value === undefined ? headers : [...headers, { name: PASS_HEADER, value }];
}

/** Firefox joins repeated headers with line breaks. */
export function valuesOf(headers: Header[], wanted: string): string[] {
  return headers.flatMap(({ name, value = '' }) =>
    name.toLowerCase() === wanted ? value.split('\n') : [],
  );
}

/** Without the permission a request would still go out, but past the hook that cleans it. */
async function requireOnionAccess(): Promise<void> {
  if (await browser.permissions.contains({ origins: [ONION_SITES] })) return;
  throw new Error('the permission for onion sites was withdrawn');
}

export const transport: SocketTransport = {
  followsRedirects: true,
  async send(url, { passSlot, ...init }) {
    await requireOnionAccess();
    const headers = new Headers(init.headers);
    if (passSlot?.pass) headers.set(PASS_HEADER, passSlot.pass.pair);
    const signal = anySignal(AbortSignal.timeout(TIMEOUT_MS), init.signal);
    const response = await fetch(url, { ...init, headers, signal, credentials: 'omit' });
    const pass = passIn([response.headers.get(PASS_HEADER) ?? '']);
    if (passSlot && pass) passSlot.pass = pass;
    return response;
  },
  async openSocket(url) {
    await requireOnionAccess();
    return platform.createTransport(undefined).openSocket(url);
  },
};

/**
 * Tokens come through the relays if one of them delivers to the site. Most sites run none, and are
 * asked directly. If the list cannot be had, no site is asked.
 */
export function issuerRouteThrough(via: string): OpenIssuerRoute | undefined {
  if (via === '') return undefined;
  return (options) => {
    const route = openRoute({ ...options, via }, () => transport);
    const connect: typeof route.connect = (origin) => {
      const relayed = route.connect(origin);
      const send: typeof relayed.send = async (url, init) =>
        ((await route.reaches(origin)) ? relayed : transport).send(url, init);
      return { ...relayed, send };
    };
    return { ...route, connect };
  };
}
