/** Streams a request to the site and its response back. No body is buffered or rewritten. */

import type { ClientRequest, IncomingMessage, RequestOptions } from 'node:http';
import { asciiExcerpt } from '../../../sdk-ts/common/text.js';
import { mediaTypeOf } from '../../../sdk-ts/wire/names.js';
import { targetAsSent } from '../../common/http/raw-target.js';
import { hasBody } from '../../common/http/request.js';
import { isWebSocket } from '../../common/http/upgrades.js';
import type { Log } from '../../common/log.js';
import type { Job } from '../policy/job.js';
import type { Settings } from '../settings/schema.js';
import type { Forward } from '../traffic.js';
import type { AddHeaders } from './added-headers.js';
import type { DateMask } from './dates.js';
import { endToEnd, headersForSite, type RawHeaders } from './forwarded-headers.js';
import { straightFromTor } from './proxy-headers.js';
import type { Refuse } from './refuse.js';
import { endAfterUpload, relayBody, relayUpload, splice, UPGRADE } from './relay.js';
import { discardBody } from './respond.js';
import { ResponseFlaw } from './response-head.js';
import { SiteConnections } from './site-connections.js';
import { breakOf, type Failure, failureOf, mayBeStale, timedOut } from './site-failures.js';
import { onSiteSilence, siteLimitMs, spareWaitingVisitor } from './site-timer.js';
import { inviteBody, type Visit } from './visit.js';

interface UpstreamOptions {
  url: URL;
  refuse: Refuse;
  addHeaders: AddHeaders;
  dates: DateMask;
  settings: Pick<Settings, 'trustForwarded' | 'upstreamTimeout' | 'site'>;
  log: Log;
}

export class Upstream {
  readonly #options: UpstreamOptions;
  readonly #connections: SiteConnections;

  constructor(options: UpstreamOptions) {
    this.#options = options;
    this.#connections = new SiteConnections(options.url, () => options.settings.site);
  }

  readonly forward: Forward = (visit, job) => {
    const limitMs = siteLimitMs(this.#options.settings.upstreamTimeout, job === undefined);
    spareWaitingVisitor(visit, limitMs);
    inviteBody(visit);
    this.#send(visit, job, limitMs, mayShareConnection(visit.request));
  };

  /** For the gate's own requests, which keep their own time. Each has a connection to itself. */
  readonly sendOwn = (options: RequestOptions): ClientRequest =>
    this.#connections.alone({ ...options, timeout: 0 }, hostIn(options));

  close(): void {
    this.#connections.close();
  }

  #send(visit: Visit, job: Job | undefined, timeout: number, isShared: boolean): void {
    const { request, response } = visit;
    const isTrusted = this.#options.settings.trustForwarded && !straightFromTor.has(request.socket);
    const headers = headersForSite(request, isTrusted);
    if (isWebSocket(request)) headers.push(...UPGRADE);
    else if (!isShared) headers.push('Connection', 'close');
    const path = targetAsSent(request);
    const { host } = request.headers;
    const outgoing = isShared
      ? this.#connections.shared(path, headers, timeout, host)
      : this.#connections.alone({ method: request.method, path, headers, timeout }, host);

    visit.cut = () => outgoing.destroy();

    let settled = false;
    let isSiteDone = false;
    const fail = ({ refusal, line }: Failure): void => {
      if (settled) return;
      settled = true;
      isSiteDone = refusal.code !== 'site-slow';
      outgoing.destroy();
      this.#options.log(line);
      this.#options.refuse(visit, refusal);
    };
    const onClose = (): void => {
      const siteIsWorking = !settled && outgoing.writableEnded && !outgoing.destroyed;
      settled = true;
      if (job && siteIsWorking) {
        keepUntilAnswered(outgoing, job);
        return;
      }
      // An upload that the site has refused is left unfinished on that connection.
      if (!response.writableFinished || !outgoing.writableEnded) outgoing.destroy();
      if (response.writableFinished && !request.complete) discardBody(request);
      job?.release(isSiteDone || response.writableEnded);
    };
    // The site may close an idle connection just as we reuse it. Only a GET is sent on one.
    const repeat = (): void => {
      settled = true;
      response.off('close', onClose);
      outgoing.destroy();
      // On a new connection. A request that makes the site hang up must not empty the pool.
      this.#send(visit, job, timeout, false);
    };
    response.on('close', onClose);
    onSiteSilence(outgoing, () => fail(timedOut(timeout)));
    outgoing.on('error', (error) => {
      if (request.socket.destroyed) return;
      if (settled && error instanceof ResponseFlaw) this.#options.log(breakOf(error));
      else if (!settled && outgoing.reusedSocket && mayBeStale(error)) repeat();
      else fail(failureOf(error));
    });
    outgoing.on('response', (answer) => {
      const status = answer.statusCode ?? 0;
      // Some servers say this as they close an idle connection.
      if (status === 408 && outgoing.reusedSocket && !settled) return repeat();
      job?.answered(status, mediaTypeOf(answer.headers['content-type']) === 'text/html');
      if (status === 101) return fail(failureOf(new ResponseFlaw('its 101 names no upgrade')));
      settled = true;
      try {
        const reason = asciiExcerpt(answer.statusMessage ?? '', Infinity);
        response.writeHead(status, reason, this.#headersFor(visit, answer));
        if (status < 300 && !outgoing.writableFinished && hasBody(request))
          endAfterUpload(answer, outgoing);
        relayBody(answer, response, job);
      } catch {
        this.#options.log('the site sent headers that cannot be passed on');
        response.destroy();
      }
    });
    outgoing.on('upgrade', (answer, socket, head) => {
      socket.on('error', () => socket.destroy()).unshift(head);
      if (settled || !isWebSocket(request)) {
        socket.destroy();
        return fail(failureOf(new ResponseFlaw('it switches protocols unasked')));
      }
      settled = true;
      job?.answered(101);
      splice(visit, this.#headersFor(visit, answer), socket, job);
    });

    if (hasBody(request)) relayUpload(visit, outgoing, job);
    else outgoing.end();
  }

  #headersFor(visit: Visit, answer: IncomingMessage): RawHeaders {
    const header = (name: string): string | undefined => answer.headers[name]?.toString();
    const added = this.#options.addHeaders(visit, answer.statusCode ?? 0, header);
    const mask = this.#options.dates.forResponse(visit.site, answer.headers.date);
    return endToEnd(answer, mask).concat(added);
  }
}

/** Most sites work on after a visitor hangs up, so hanging up must not make room. */
function keepUntilAnswered(outgoing: ClientRequest, job: Job): void {
  const hangUp = (): void => void outgoing.destroy();
  job.isAbandoned = true;
  outgoing.once('response', hangUp);
  onSiteSilence(outgoing, hangUp);
  outgoing.once('close', () => job.release(job.status !== 0));
}

/**
 * Only a plain GET leaves nothing behind for the next visitor. A site may leave a body unread, and take
 * it for the start of their request; answer HEAD with a body; or bind a login to the connection.
 */
function mayShareConnection(request: IncomingMessage): boolean {
  if (request.method !== 'GET' || hasBody(request) || isWebSocket(request)) return false;
  if (request.headers.authorization === undefined) return true;
  return !request.headersDistinct.authorization?.some((it) => /^(ntlm|negotiate)\b/i.test(it));
}

function hostIn({ headers = {} }: RequestOptions): string | undefined {
  const list: unknown[] = Array.isArray(headers) ? headers : Object.entries(headers).flat();
  const at = list.findIndex((name, at) => at % 2 === 0 && /^host$/i.test(String(name)));
  return at === -1 ? undefined : String(list[at + 1]);
}
