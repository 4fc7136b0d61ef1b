/**
 * The gate beside a front server, which asks `/check` about each request. A front server takes any
 * 2xx for yes and may drop the body of a no, so it fetches the visitor's answer from `/check/answer`.
 */

import { IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import { GATE_PREFIX, HEADERS, ROUTES } from '../../../sdk-ts/wire/names.js';
import { headerOf, pathOf } from '../../common/http/request.js';
import type { Log } from '../../common/log.js';
import { hasKeyInUrl } from '../access/key-forms.js';
import { type Core, openCore, type TimeSources } from '../core.js';
import { GATE_HEADER, headersForSite } from '../http/forwarded-headers.js';
import { isUntrusted, PROXY_HEADERS } from '../http/proxy-headers.js';
import { audienceOf, type Visit, visitOf } from '../http/visit.js';
import { badRequest, Refusal } from '../refusal.js';
import type { Gate } from '../reverse-proxy.js';
import type { GateSettings } from '../settings/schema.js';
import type { Forward } from '../traffic.js';
import { beforeHead, pairsOf } from './head.js';
import { capturing, SavedResponses } from './saved-responses.js';

const DEFAULT_RATE = 100;
const HOLDS_PER_SECOND = 10;
const ANSWER_HEADER = 'postern-answer';
/** These describe the check, and not the request that it asks about. */
const CHECK_HEADERS = /^(host|connection|content-length|transfer-encoding|expect)$/i;

export async function openCheck(
  { maxRate = DEFAULT_RATE, ...settings }: GateSettings,
  log: Log,
  ...timeSources: TimeSources
): Promise<Gate> {
  let capacity = slotsForRate(maxRate);
  const core = await openCore({ ...settings, maxInFlight: capacity.slots }, log, ...timeSources);
  const answers = new SavedResponses();

  const check: RequestListener = (request, response) => {
    const original = originalOf(request);
    const refused = capturing(original ?? request, (answer) => {
      const headers = { [ANSWER_HEADER]: answers.keep(answer), 'content-length': 0 };
      response.writeHead(answer.status === 401 ? 401 : 403, headers).end();
    });
    response.setHeader('cache-control', 'no-store').once('close', () => refused.emit('close'));
    if (original === undefined) {
      log('a check needs X-Forwarded-Method, X-Forwarded-Uri and X-Forwarded-Host, once each');
      const refusal = badRequest('the front server did not describe it');
      return core.refuse(visitOf(request, refused), refusal);
    }
    const asked = visitOf(original, refused);
    response.setHeader('date', core.dates.now(asked.site));
    if (hasUnusualProxyHeader(original, core.settings.trustForwarded)) {
      log('a request was refused for an unusual X-Forwarded-* header, or one like it');
      return core.refuse(asked, badRequest('it has a header that is for proxies'));
    }
    if (hasKeyInUrl(original)) {
      return core.refuse(asked, badRequest('this site takes an access key as a header or a link'));
    }
    core.serve(asked, (visit, job) => {
      allow(core, visit, response);
      if (job) setTimeout(() => job.release(), capacity.holdMs).unref();
    });
  };

  const sendAnswer: RequestListener = (request, response) => {
    const answer = answers.take(headerOf(request, ANSWER_HEADER) ?? '');
    if (answer) response.writeHead(answer.status, answer.headers).end(answer.body);
    else core.refuse(visitOf(request, response), new Refusal('gate-busy'));
  };

  return {
    ...core,
    handle(request, response) {
      detachFromConnection(request, response);
      const [path, visit] = [pathOf(request.url ?? ''), visitOf(request, response)];
      // Without a Date, the front server would add one by the host's clock.
      if (path !== '/check') response.setHeader('date', core.dates.now(visit.site));
      if (path === '/check') check(request, response);
      else if (path === '/check/answer') sendAnswer(request, response);
      else serveOwnRoute(core, visit, path);
    },
    reconfigure(live) {
      capacity = slotsForRate(live.maxRate ?? DEFAULT_RATE);
      core.reconfigure({ ...live, maxInFlight: capacity.slots });
    },
  };
}

/** The end of a request is never seen, so each holds a slot for a fixed time, which makes a rate. */
function slotsForRate(rate: number): { slots: number; holdMs: number } {
  const slots = Math.ceil(rate / HOLDS_PER_SECOND);
  return { slots, holdMs: (1000 * slots) / rate };
}

/**
 * A connection counts as a circuit, but the front server's carry everyone's requests. Under a new
 * identity for each, no visitor answers for what another has sent.
 */
function detachFromConnection(request: IncomingMessage, response: ServerResponse): void {
  request.socket = new Proxy(request.socket, {});
  beforeHead(response, () => {
    if (response.hasHeader('connection')) response.removeHeader('connection');
  });
}

/** The visitor's request without its body, unless the check does not say what that was. */
function originalOf(check: IncomingMessage): IncomingMessage | undefined {
  const [method, url, host] = ['method', 'uri', 'host'].map((part) => {
    const values = check.headersDistinct[`x-forwarded-${part}`];
    return values?.length === 1 ? values[0] : undefined;
  });
  if (!method || !url || !host) return undefined;
  const describesVisitor = ([name]: [string, unknown]): boolean => !CHECK_HEADERS.test(name);
  const headers = Object.entries(check.headers).filter(describesVisitor);
  const original = Object.assign(new IncomingMessage(check.socket), {
    method: method.toUpperCase(),
    url,
    httpVersion: check.httpVersion,
    complete: true,
    rawHeaders: ['Host', host, ...pairsOf(check.rawHeaders).filter(describesVisitor).flat()],
    headers: { ...Object.fromEntries(headers), host },
  });
  original.push(null);
  return original;
}

/** A front server removes the usual ones by name. It would pass any other on to the site. */
function hasUnusualProxyHeader({ headers }: IncomingMessage, trustForwarded: boolean): boolean {
  return Object.keys(headers).some(
    (name) =>
      (GATE_HEADER.test(name) && name !== HEADERS.token && name !== HEADERS.access) ||
      (!PROXY_HEADERS.has(name) && isUntrusted(name, trustForwarded)),
  );
}

/** Says yes, with the headers that the front server should give the site and the visitor. */
function allow({ addHeaders }: Core, visit: Visit, response: ServerResponse): void {
  const forSite = pairsOf(headersForSite(visit.request, false));
  const valuesOf = (wanted: string): string[] =>
    forSite.flatMap(([name, value]) => (name.toLowerCase() === wanted ? [value] : []));
  response.setHeader('postern-site-cookie', valuesOf('cookie').join('; '));
  response.setHeader('postern-site-authorization', valuesOf('authorization')[0] ?? '');

  // The site's response is never seen, so a navigation is taken to end in a page.
  const type = audienceOf(visit.request) === 'navigation' ? 'text/html' : undefined;
  const added = addHeaders(visit, 200, (name) => (name === 'content-type' ? type : undefined));
  for (const [name, value] of pairsOf(added)) response.appendHeader(`postern-add-${name}`, value);
  response.writeHead(204).end();
}

function serveOwnRoute(core: Core, visit: Visit, path: string): void {
  const notFound: Forward = (_visit, job) => {
    job?.release();
    core.refuse(visit, new Refusal('not-found'));
  };
  // Any other path would be taken for a request to the site, and spend its token.
  if (path.startsWith(GATE_PREFIX) || path === ROUTES.directory) core.serve(visit, notFound);
  else notFound(visit, undefined);
}
