/** Streams a request to the site and its response back. Nothing is buffered or rewritten. */

import http, { type ClientRequest, type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { type Readable, Transform } from 'node:stream';
import { urlToHttpOptions } from 'node:url';
import { asciiExcerpt } from '../../../sdk-ts/common/text.js';
import { mediaTypeOf } from '../../../sdk-ts/wire/names.js';
import { KEPT_BACK } from '../../common/http/open-files.js';
import { hasBody } from '../../common/http/request.js';
import { isWebSocket } from '../../common/http/upgrades.js';
import type { Log } from '../../common/log.js';
import type { Job, Way } from '../policy/job.js';
import { Refusal } from '../refusal.js';
import type { Settings } from '../settings/schema.js';
import type { Forward } from '../traffic.js';
import type { AddHeaders } from './added-headers.js';
import type { DateMask } from './dates.js';
import { endToEnd, headersForSite, type RawHeaders } from './forwarded-headers.js';
import { straightFromTor } from './proxy-headers.js';
import type { Refuse } from './refuse.js';
import { discardBody } from './respond.js';
import { inviteBody, type Visit } from './visit.js';

interface UpstreamOptions {
  url: URL;
  timeoutSeconds: number;
  refuse: Refuse;
  addHeaders: AddHeaders;
  dates: DateMask;
  settings: Pick<Settings, 'trustForwarded'>;
  log: Log;
}

type Target = http.RequestOptions & { agent: http.Agent };

/** Under the five seconds after which common servers close an idle connection. */
const IDLE_CONNECTION_MS = 4000;
const UPGRADE = ['Connection', 'Upgrade', 'Upgrade', 'websocket'];

export class Upstream {
  readonly #options: UpstreamOptions;
  readonly #protocol: typeof http | typeof https;
  readonly #pooled: Target;
  /** A new connection, which says `Connection: close` and carries nothing else. */
  readonly #unpooled: Target;

  constructor(options: UpstreamOptions) {
    this.#options = options;
    this.#protocol = options.url.protocol === 'https:' ? https : http;
    const { hostname, port } = urlToHttpOptions(options.url);
    const socketPath = options.url.protocol === 'unix:' && decodeURIComponent(options.url.pathname);
    const address = socketPath ? { socketPath } : { hostname, port };
    const agent = new this.#protocol.Agent({
      keepAlive: true,
      timeout: IDLE_CONNECTION_MS,
      maxFreeSockets: KEPT_BACK.idleToSite,
    });
    this.#pooled = { ...address, agent, timeout: options.timeoutSeconds * 1000 };
    this.#unpooled = { ...this.#pooled, agent: new this.#protocol.Agent() };
  }

  readonly forward: Forward = (visit, job) => {
    const isShared = mayShareConnection(visit.request);
    this.#send(visit, job, isShared ? this.#pooled : this.#unpooled);
  };

  /** For the gate's own requests, which keep their own time. */
  readonly sendOwn = (options: http.RequestOptions): ClientRequest =>
    this.#protocol.request({ ...this.#unpooled, ...options, timeout: 0 });

  close(): void {
    this.#pooled.agent.destroy();
    this.#unpooled.agent.destroy();
  }

  #send(visit: Visit, job: Job | undefined, target: Target): void {
    const { request, response } = visit;
    const isTrusted = this.#options.settings.trustForwarded && !straightFromTor.has(request.socket);
    const headers = headersForSite(request, isTrusted);
    if (isWebSocket(request)) headers.push(...UPGRADE);
    else if (target === this.#unpooled) headers.push('Connection', 'close');
    const options = { method: request.method, path: request.url, headers };
    const outgoing = this.#protocol.request(Object.assign(options, target));

    visit.cut = () => outgoing.destroy();

    let settled = false;
    let isSiteDone = false;
    const fail = (refusal: Refusal, cause: string): void => {
      if (settled) return;
      settled = true;
      isSiteDone = refusal.code !== 'site-slow';
      outgoing.destroy();
      this.#options.log(`the site does not answer: ${cause}`);
      this.#options.refuse(visit, refusal);
    };
    const onClose = (): void => {
      const siteIsWorking = !settled && outgoing.writableEnded && !outgoing.destroyed;
      settled = true;
      if (job && siteIsWorking) {
        keepUntilAnswered(outgoing, job);
        return;
      }
      // An upload that the site answered early is left unfinished on that connection.
      if (!response.writableFinished || !outgoing.writableEnded) outgoing.destroy();
      if (response.writableFinished && !request.complete) discardBody(request);
      job?.release(isSiteDone || response.writableEnded);
    };
    response.once('close', onClose);
    outgoing.on('timeout', () => fail(new Refusal('site-slow'), 'timed out'));
    outgoing.on('error', (error: NodeJS.ErrnoException) => {
      if (request.socket.destroyed) return;
      if (settled || !mayRepeat(outgoing, error)) {
        return fail(new Refusal('site-down'), error.code ?? 'no valid response');
      }
      settled = true;
      response.off('close', onClose);
      // Retry on a new connection. A request that makes the site hang up must not empty the pool.
      this.#send(visit, job, this.#unpooled);
    });
    outgoing.on('response', (answer) => {
      const status = answer.statusCode ?? 0;
      job?.answered(status, mediaTypeOf(answer.headers['content-type']) === 'text/html');
      if (status < 200) return fail(new Refusal('site-down'), 'no valid status');
      if (!/^chunked$/i.test(answer.headers['transfer-encoding'] ?? 'chunked')) {
        return fail(new Refusal('site-down'), 'it used a transfer coding other than chunked');
      }
      settled = true;
      try {
        const reason = asciiExcerpt(answer.statusMessage ?? '', Infinity);
        response.writeHead(status, reason, this.#headersFor(visit, answer));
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
        return fail(new Refusal('site-down'), 'it switched protocols unasked');
      }
      settled = true;
      job?.answered(101);
      splice(visit, this.#headersFor(visit, answer), socket, job);
    });

    inviteBody(visit);
    if (!hasBody(request)) return void outgoing.end();
    outgoing.once('socket', readOnAfterHangUp);
    followPauses(request, job, 'toSite');
    (job ? request.pipe(holdingBackEnd(request, job)) : request).pipe(outgoing);
  }

  #headersFor(visit: Visit, answer: IncomingMessage): RawHeaders {
    const header = (name: string): string | undefined => answer.headers[name]?.toString();
    const added = this.#options.addHeaders(visit, answer.statusCode ?? 0, header);
    const mask = this.#options.dates.forResponse(visit.site, answer.headers.date);
    return endToEnd(answer, mask).concat(added);
  }
}

function holdingBackEnd({ headers }: IncomingMessage, job: Job): Transform {
  let left = Number(headers['content-length'] ?? Infinity);
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      left -= chunk.length;
      if (left > 0) done(null, chunk);
      else job.finishUpload(() => done(null, chunk));
    },
    flush: (done) => job.finishUpload(done),
  });
}

/**
 * A site may answer an upload early and close. Node would end the socket at the next failed write,
 * with the answer still unread. If there is no answer, reading fails in its turn.
 */
function readOnAfterHangUp(socket: Socket): void {
  type Done = (error?: NodeJS.ErrnoException | null) => void;
  const forgiving =
    (done: Done): Done =>
    (error) =>
      done(error?.code === 'EPIPE' || error?.code === 'ECONNRESET' ? null : error);
  const { _write: write, _writev: writeMany } = socket;
  socket._write = (chunk, encoding, done) => write.call(socket, chunk, encoding, forgiving(done));
  socket._writev = (chunks, done) => writeMany?.call(socket, chunks, forgiving(done));
}

/** Most sites work on after a visitor hangs up, so hanging up must not make room. */
function keepUntilAnswered(outgoing: ClientRequest, job: Job): void {
  const hangUp = (): void => void outgoing.destroy();
  job.isAbandoned = true;
  outgoing.once('response', hangUp).once('timeout', hangUp);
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

/** The site may close an idle connection just as we reuse it. Only a GET is sent on one. */
function mayRepeat(outgoing: ClientRequest, error: NodeJS.ErrnoException): boolean {
  return outgoing.reusedSocket && error.code === 'ECONNRESET';
}

function followPauses(source: Readable, job: Job | undefined, way: Way): void {
  // A pipe also pauses its source when that has ended.
  const follow = (): void => job?.setFull(way, source.isPaused() && !source.readableEnded);
  source.on('pause', follow).on('resume', follow).on('end', follow);
}

function relayBody(answer: IncomingMessage, response: ServerResponse, job: Job | undefined): void {
  // Not `pipe`, whose many listeners cost a small response as much as the gate's own checks do.
  answer.on('data', (chunk: Buffer) => {
    if (response.write(chunk)) return;
    answer.pause();
    response.once('drain', () => {
      job?.setFull('toVisitor', false);
      answer.resume();
    });
    job?.setFull('toVisitor', true);
  });
  // A response that breaks off must not look complete.
  answer.on('error', () => response.destroy()).on('end', () => response.end());
  // The headers go now, with any body that came with them. `flushHeaders` would send them as UTF-8.
  response.write('', 'latin1');
}

function splice(visit: Visit, headers: RawHeaders, site: Socket, job: Job | undefined): void {
  const visitor = visit.request.socket;
  const lines = [...headers, ...UPGRADE].map((part, at) =>
    at % 2 === 0 ? `${part}: ` : `${part}\r\n`,
  );
  visitor.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
  const forward = (from: Socket, to: Socket, way: Way): void => {
    from.setTimeout(0).once('close', () => to.destroySoon());
    followPauses(from, job, way);
    from.pipe(to);
  };
  forward(visitor, site, 'toSite');
  forward(site, visitor, 'toVisitor');
}
