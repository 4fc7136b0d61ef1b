/** The gate's own responses. */

import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { HEADERS } from '../../../sdk-ts/wire/names.js';
import { circuitOf } from '../../common/http/circuits.js';
import type { Log } from '../../common/log.js';
import type { Parts } from '../core.js';
import type { Assets } from '../pages/assets.js';
import { ChallengePages, type PageKind } from '../pages/challenge-page.js';
import type { Resource } from '../pages/resource.js';
import type { Refusal } from '../refusal.js';
import { mayRefresh } from '../waiting/refreshing.js';
import { RefusalQueue } from './refusal-queue.js';
import {
  audienceOf,
  comesFromAnotherOrigin,
  hasBody,
  mayBeForeignLink,
  type Visit,
} from './visit.js';

const RETRY_AFTER_SECONDS = '30';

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

export type Refuse = (visit: Visit, refusal: Refusal, headers?: OutgoingHttpHeaders) => void;

export function createRefuse(deps: Parts, assets: Assets): Refuse {
  const { challenges, refusals, stopwatch, policy, settings, log } = deps;
  const pages = new ChallengePages(assets.script);
  const refusalQueue = new RefusalQueue();
  const refuse: Refuse = (visit, refusal, extraHeaders) => {
    const { request, response, site } = visit;
    refusals.set(refusal.code, (refusals.get(refusal.code) ?? 0) + 1);
    const headers: OutgoingHttpHeaders = {};
    headers[HEADERS.refusal] = refusal.code;
    Object.assign(headers, extraHeaders);
    const challenge = site !== '' && challenges.headerFor(site);
    if (challenge) headers['www-authenticate'] = challenge;

    const circuit = circuitOf(request.socket);
    const isTooOften = circuit.countAnswer(stopwatch()) || (refusal.isStale && circuit.strike());
    if (refusal.isForgery || isTooOften) {
      headers.connection = 'close';
      circuit.close(response);
    }
    if (refusal.status === 401 && circuit.introduction) circuit.isRetired = true;

    const audience = audienceOf(request);
    if (refusal.status === 401 && audience === 'navigation') {
      const context = {
        isCalm: !policy.isEngaged,
        mayRefresh: mayRefresh(request),
        mayBeForeign: mayBeForeignLink(request),
      };
      respondWith(visit, 401, pages.page(pageKind(visit), refusal.code, context), headers);
      return;
    }
    // git and feed readers answer a 401 by asking their user for a password.
    const status = refusal.status === 401 && audience === 'other' ? 503 : refusal.status;
    if (status === 503 || status === 429) headers['retry-after'] = RETRY_AFTER_SECONDS;
    headers['content-type'] = 'text/plain; charset=utf-8';
    respond(visit, status, headers, `${refusal.text}\n`);
  };
  return (visit, refusal, headers) => {
    if (visit.site !== (settings.site ?? visit.site)) return misdirect(visit.response, log);
    if (refusal.isForgery) return refuse(visit, refusal, headers);
    refusalQueue.send(visit.request.socket, () => {
      // Middleware shares the response with an app, whose own time limit may have answered it.
      if (!visit.response.headersSent) refuse(visit, refusal, headers);
    });
  };
}

function pageKind(visit: Visit): PageKind {
  if (visit.request.method === 'GET' || visit.request.method === 'HEAD') return 'page';
  return comesFromAnotherOrigin(visit.request) ? 'foreign-form' : 'form';
}
