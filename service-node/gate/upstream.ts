/** Streams a request to the site and its response back. Nothing is buffered or rewritten. */

import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { urlToHttpOptions } from 'node:url';
import { mediaTypeOf } from '../../sdk-ts/wire/names.js';
import type { Log } from '../log.js';
import { Refusal } from '../refusal.js';
import { headersForSite, headersForVisitor, type RawHeaders } from './forwarded-headers.js';
import { isWebSocket } from './listener.js';
import type { Turn } from './pass.js';
import { discardBody, type Refuse } from './respond.js';
import { hasBody, inviteBody, type Visit } from './visit.js';

export interface UpstreamOptions {
  url: URL;
  timeoutSeconds: number;
  refuse: Refuse;
  log: Log;
}

export interface Forwarding {
  /** A `WWW-Authenticate` header to add if the response is a page. */
  advertise?: () => string;
  /** The request's slot on its pass, which is left once visitor and site are both done. */
  turn?: Turn;
}

/** Under the five seconds after which common servers close an idle connection. */
const IDLE_CONNECTION_MS = 4000;
const UPGRADE = ['Connection', 'Upgrade', 'Upgrade', 'websocket'];

export class Upstream {
  readonly #options: UpstreamOptions;
  readonly #protocol: typeof http | typeof https;
  readonly #target: http.RequestOptions & { agent: http.Agent };
  readonly #unpooled: http.Agent;

  constructor(options: UpstreamOptions) {
    this.#options = options;
    this.#protocol = options.url.protocol === 'https:' ? https : http;
    const { hostname, port } = urlToHttpOptions(options.url);
    const agent = new this.#protocol.Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS });
    this.#unpooled = new this.#protocol.Agent();
    this.#target = { hostname, port, agent, timeout: options.timeoutSeconds * 1000 };
  }

  forward(visit: Visit, forwarding: Forwarding): void {
    this.#send(visit, forwarding, this.#target);
  }

  close(): void {
    this.#target.agent.destroy();
    this.#unpooled.destroy();
  }

  #send(visit: Visit, forwarding: Forwarding, target: http.RequestOptions): void {
    const { request, response } = visit;
    const headers = headersForSite(request);
    if (isWebSocket(request)) headers.push(...UPGRADE);
    const outgoing = this.#protocol.request({
      ...target,
      method: request.method,
      path: request.url,
      headers,
    });

    let settled = false;
    const fail = (refusal: Refusal, cause: string): void => {
      if (settled) return;
      settled = true;
      outgoing.destroy();
      this.#options.log(`the site does not answer: ${cause}`);
      this.#options.refuse(visit, refusal);
    };
    const { turn } = forwarding;
    const onClose = (): void => {
      const siteIsWorking = !settled && outgoing.writableEnded && !outgoing.destroyed;
      settled = true;
      if (turn && siteIsWorking) {
        waitOut(outgoing, turn);
        return;
      }
      // An upload that the site answered early is left unfinished on that connection.
      if (!response.writableFinished || !outgoing.writableEnded) outgoing.destroy();
      if (response.writableFinished && !request.complete) discardBody(request);
      turn?.leave();
    };
    response.once('close', onClose);
    outgoing.on('timeout', () => fail(new Refusal('site-slow'), 'timed out'));
    outgoing.on('error', (error: NodeJS.ErrnoException) => {
      if (request.socket.destroyed) return;
      if (settled || !mayRepeat(request, outgoing, error)) {
        fail(new Refusal('site-down'), error.code ?? 'no valid response');
        return;
      }
      settled = true;
      response.off('close', onClose);
      // On a new connection, or a request that makes the site hang up would go round the whole pool.
      this.#send(visit, forwarding, { ...target, agent: this.#unpooled });
    });
    outgoing.on('response', (answer) => {
      if ((answer.statusCode ?? 0) < 200) return fail(new Refusal('site-down'), 'no valid status');
      if (!/^chunked$/i.test(answer.headers['transfer-encoding'] ?? 'chunked')) {
        return fail(new Refusal('site-down'), 'it used a transfer coding other than chunked');
      }
      settled = true;
      try {
        relay(visit, answer, forwarding);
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
      turn?.becomeStream();
      splice(visit, answer, socket);
    });

    inviteBody(visit);
    if (hasBody(request)) request.pipe(outgoing);
    else outgoing.end();
  }
}

/** Most sites work on after a visitor hangs up, so hanging up must not free the slot. */
function waitOut(outgoing: ClientRequest, turn: Turn): void {
  const hangUp = (): void => void outgoing.destroy();
  outgoing.once('response', hangUp).once('timeout', hangUp).once('close', turn.leave);
}

/** The site may close an idle connection just as we reuse it. */
function mayRepeat(
  request: IncomingMessage,
  outgoing: ClientRequest,
  error: NodeJS.ErrnoException,
): boolean {
  const harmless = /^(GET|HEAD)$/.test(request.method ?? '') && !hasBody(request);
  return harmless && outgoing.reusedSocket && error.code === 'ECONNRESET';
}

function responseHeaders({ newPass }: Visit, answer: IncomingMessage): RawHeaders {
  const headers = headersForVisitor(answer);
  // A shared cache would hand the pass to everyone.
  if (newPass !== undefined) headers.push('Set-Cookie', newPass, 'Cache-Control', 'private');
  return headers;
}

function relay(visit: Visit, answer: IncomingMessage, { advertise, turn }: Forwarding): void {
  const { response } = visit;
  const { statusCode = 200, statusMessage = '' } = answer;
  const mediaType = mediaTypeOf(answer.headers['content-type']);
  const headers = responseHeaders(visit, answer);
  // On the site's own 401, clients would take the challenge for a refusal by the gate.
  if (advertise && mediaType === 'text/html' && statusCode !== 401) {
    headers.push('WWW-Authenticate', advertise());
  }
  response.writeHead(statusCode, statusMessage.replace(/[^ -~]/g, ''), headers);
  if (mediaType === 'text/event-stream') turn?.becomeStream();
  // A response that breaks off must not look complete.
  answer.on('error', () => response.destroy()).pipe(response);
  // The headers go now, with any body that came with them. `flushHeaders` would send them as UTF-8.
  response.write('', 'latin1');
}

function splice(visit: Visit, answer: IncomingMessage, site: Socket): void {
  const visitor = visit.request.socket;
  const lines = [...responseHeaders(visit, answer), ...UPGRADE].map((part, at) =>
    at % 2 === 0 ? `${part}: ` : `${part}\r\n`,
  );
  visitor.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
  for (const [from, to] of [
    [visitor, site],
    [site, visitor],
  ] as const) {
    from
      .setTimeout(0)
      .once('close', () => to.destroySoon())
      .pipe(to);
  }
}
