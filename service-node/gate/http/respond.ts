/** The gate's own responses. */

import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { hasBody } from '../../common/http/request.js';
import type { Log } from '../../common/log.js';
import type { Resource } from '../pages/assets.js';
import { cookiesFor } from './cookies.js';
import type { Visit } from './visit.js';

/**
 * A browser shows our answer only after it has sent its whole upload, so we read and discard one.
 * Past this size the connection is closed instead.
 */
const MAX_DISCARDED_BYTES = 64 * 1024 * 1024;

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
): void {
  const { headers, body } = resource.variantFor(visit.request.headers['accept-encoding']);
  respond(visit, status, headers, body, overrides);
}

export function discardBody(request: IncomingMessage): void {
  let bytes = 0;
  request.unpipe().on('data', (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > MAX_DISCARDED_BYTES) request.destroy();
  });
  request.resume();
}

/** 421 for a name that is not served (RFC 9110, section 15.5.20). It does not reveal the gate. */
export function misdirect(response: ServerResponse, log: Log): void {
  log("a request for another name got 421: if that name is this site's, give it as --site");
  if (hasBody(response.req)) discardBody(response.req);
  response.writeHead(421, { 'content-length': '0' }).end();
}
