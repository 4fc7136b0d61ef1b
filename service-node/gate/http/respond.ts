/** The gate's own responses. */

import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { hasBody } from '../../common/http/request.js';
import type { Log } from '../../common/log.js';
import type { Resource } from '../pages/resource.js';
import { cookiesFor } from './cookies.js';
import { isPageLoad } from './page-loads.js';
import type { Visit } from './visit.js';

/**
 * A browser shows our answer only after it has sent its whole upload, so we read and discard one.
 * Past this size the connection is closed instead. Only the page can save a person's form.
 */
const MAX_DISCARDED_BYTES = { form: 2 ** 32, other: 2 ** 26 };

/** The response is not to be cached, unless `headers` or `overrides` say otherwise. */
export function respond(
  visit: Visit,
  status: number,
  headers: OutgoingHttpHeaders,
  body?: Uint8Array | string,
  overrides?: OutgoingHttpHeaders,
): void {
  const { request, response } = visit;
  const cookies = cookiesFor(visit);
  // One object that is added to, since spreading several would be a tenth of a refusal's cost.
  const all: OutgoingHttpHeaders = {
    'cache-control': cookies === undefined ? 'no-store' : 'no-store, private',
    'x-content-type-options': 'nosniff',
  };
  if (body !== undefined) all['content-length'] = String(Buffer.byteLength(body));
  if (cookies !== undefined) all['set-cookie'] = cookies;
  if (hasBody(request)) discardBody(request);
  response.writeHead(status, Object.assign(all, headers, overrides));
  response.end(body);
}

export function respondWith(
  visit: Visit,
  status: number,
  resource: Resource,
  overrides?: OutgoingHttpHeaders,
  tail?: string,
): void {
  const { headers, body } = resource.variantFor(visit.request.headers['accept-encoding'], tail);
  respond(visit, status, headers, body, overrides);
}

export function discardBody(request: IncomingMessage): void {
  let left = MAX_DISCARDED_BYTES[isPageLoad(request.headers) ? 'form' : 'other'];
  request.unpipe().on('data', (chunk: Buffer) => {
    left -= chunk.length;
    if (left < 0) request.destroy();
  });
  request.resume();
}

/** 421 for a name that is not served (RFC 9110, section 15.5.20). It does not reveal the gate. */
export function misdirect(response: ServerResponse, log: Log): void {
  log("a request for another name got 421: if that name is this site's, give it as --site");
  if (hasBody(response.req)) discardBody(response.req);
  response.writeHead(421, { 'content-length': '0' }).end();
}
