/**
 * The extension's own requests. Firefox gives them `Origin: moz-extension://<uuid>`, which is the
 * same for the life of an installation and would identify the visitor to every site.
 */

import type { Transport } from '../sdk-ts/client/transport.js';
import { ONION_SITES } from './settings.js';

type Header = browser.webRequest._HttpHeaders;

/** Long enough for a new circuit under attack; a gate that stalls cannot hold us longer. */
const TIMEOUT_MS = 90_000;

export function isOwnRequest({ originUrl }: { originUrl?: string | undefined }): boolean {
  return originUrl?.startsWith(browser.runtime.getURL('')) ?? false;
}

export function withoutOrigin(headers: Header[]): Header[] {
  return headers.filter(({ name }) => !/^(origin|referer)$/i.test(name));
}

function hasOnionAccess(): Promise<boolean> {
  return browser.permissions.contains({ origins: [ONION_SITES] });
}

export const transport: Transport = {
  followsRedirects: true,
  async send(url, init) {
    // Without the permission the request would still go out, but past the hook that cleans it.
    if (!(await hasOnionAccess())) throw new Error('the permission for onion sites was withdrawn');
    const signal = AbortSignal.any([
      AbortSignal.timeout(TIMEOUT_MS),
      ...(init.signal ? [init.signal] : []),
    ]);
    return fetch(url, { ...init, signal });
  },
};
