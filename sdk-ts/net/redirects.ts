/** Follows redirects where the transport does not (Fetch standard, "HTTP-redirect fetch"). */

import { PosternError } from '../errors.js';
import { HEADERS } from '../wire/names.js';
import { discard, type Sending } from './transport.js';

/** A request that can be sent more than once. */
export interface Outgoing {
  url: URL;
  init: Sending & { method: string; headers: Headers };
}

const MAX_REDIRECTS = 20;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const SECRET_HEADERS = ['authorization', 'proxy-authorization', 'cookie', HEADERS.token];
const BODY_HEADERS = ['content-type', 'content-length', 'content-encoding', 'content-language'];

export async function followRedirects(
  first: Outgoing,
  send: (request: Outgoing) => Promise<Response>,
): Promise<Response> {
  let request = first;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const response = await send(request);
    const location = response.headers.get('location');
    const redirects = location !== null && REDIRECT_STATUSES.includes(response.status);
    if (!redirects || first.init.redirect === 'manual') {
      return hops === 0 ? response : Object.defineProperty(response, 'redirected', { value: true });
    }
    await discard(response);
    if (first.init.redirect === 'error') throw new PosternError('network', 'the site redirected');
    request = redirected(request, response.status, location);
  }
  throw new PosternError('network', `the site redirected more than ${MAX_REDIRECTS} times`);
}

function redirected(from: Outgoing, status: number, location: string): Outgoing {
  // A header holds one character for each byte, which URL would encode as UTF-8 a second time.
  const target = location.replace(
    /[\x80-\xff]/g,
    (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  const url = URL.canParse(target, from.url.href) && new URL(target, from.url);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new PosternError('network', 'the site redirected to something that is no http URL');
  }
  const init = { ...from.init, headers: new Headers(from.init.headers) };
  if (url.origin !== from.url.origin) for (const name of SECRET_HEADERS) init.headers.delete(name);
  if (status === 303 ? init.method !== 'HEAD' : status < 303 && init.method === 'POST') {
    Object.assign(init, { method: 'GET', body: null });
    for (const name of BODY_HEADERS) init.headers.delete(name);
  }
  return { url, init };
}
