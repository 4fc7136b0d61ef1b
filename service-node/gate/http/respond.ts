/** The gate's own responses. */

import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { hasBody } from '../../common/http/request.js';
import type { Log } from '../../common/log.js';
import type { Resource } from '../pages/assets.js';
import type { Visit } from './visit.js';

/**
 * A browser shows our answer only after it has sent its whole upload, so we read and discard one.
 * Past this size the connection is closed instead.
 */
const MAX_DISCARDED_BYTES = 64 * 1024 * 1024;

/** The response is not to be cached, unless `headers` say otherwise. */
export function respond(
  visit: Visit,
  status: number,
  headers: OutgoingHttpHeaders,
  body?: Uint8Array | string,
): void {
  send(visit, status, Object.assign(usualHeaders(visit, body), headers), body);
}

export function respondWith(
  visit: Visit,
  status: number,
  resource: Resource,
  headers?: OutgoingHttpHeaders,
): void {
  const { headers: own, body } = resource.variantFor(visit.request.headers['accept-encoding']);
  send(visit, status, Object.assign(usualHeaders(visit, body), own, headers), body);
}

/** One object that is added to, since spreading several would be a tenth of a refusal's cost. */
function usualHeaders({ newPass }: Visit, body?: Uint8Array | string): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {
    'cache-control': newPass === undefined ? 'no-store' : 'no-store, private',
    'x-content-type-options': 'nosniff',
  };
  if (body !== undefined) headers['content-length'] = String(Buffer.byteLength(body));
  if (newPass !== undefined) headers['set-cookie'] = newPass;
  return headers;
}

function send(
  { request, response }: Visit,
  status: number,
  headers: OutgoingHttpHeaders,
  body?: Uint8Array | string,
): void {
  if (hasBody(request)) discardBody(request);
  response.writeHead(status, headers);
  response.end(body);
}

export function discardBody(request: IncomingMessage): void {
  let bytes = 0;
  request.unpipe().on('data', (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > MAX_DISCARDED_BYTES) request.destroy();
  });
  request.resume();
}

/** For a name that is not served. It says nothing, not even that there is a gate. */
export function misdirect(response: ServerResponse, log: Log): void {
  log("a request for another name got 421: if that name is this site's, give it as --site");
  if (hasBody(response.req)) discardBody(response.req);
  response.writeHead(421, { 'content-length': '0' }).end();
}
