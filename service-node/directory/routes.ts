/** The HTTP interface of every kind of directory. Each kind brings its own routes. */

import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { BINARY, DIRECTORY_HEADERS } from '../../sdk-ts/wire/directory.js';
import { HEADERS } from '../../sdk-ts/wire/names.js';
import { circuitOf } from '../common/http/circuits.js';
import { findRoute, queryOf } from '../common/http/request.js';
import type { Log } from '../common/log.js';
import { Bodies } from './bodies.js';
import { DirectoryRefusal } from './refusal.js';
import type { UploadRequest } from './upload-limits.js';

export interface Call extends UploadRequest {
  parameters: URLSearchParams;
  /** Aborts when the client has left. */
  gone: AbortSignal;
}

export interface Route {
  /** The longest body. A route without one is for GET. */
  maxBytes?: number;
  tooLong?(): DirectoryRefusal;
  /** Text is sent as text. */
  answer(call: Call): Uint8Array | string | Promise<Uint8Array | string>;
}

export type Routes = Record<string, Route>;

type Content = NonNullable<DirectoryRefusal['content']>;

const TEXT = 'text/plain; charset=utf-8';
const RETRY_AFTER_SECONDS = 5;
/** A client that does not read its response must not make us keep it. */
const RESPONSE_MS = 60_000;

/** Nothing here depends on who asks, so any page may. */
const COMMON_HEADERS = {
  'access-control-allow-origin': '*',
  'access-control-expose-headers': `${DIRECTORY_HEADERS.refusal}, retry-after`,
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
};
const PREFLIGHT_HEADERS = {
  'access-control-allow-methods': 'GET, POST',
  'access-control-allow-headers': `content-type, ${DIRECTORY_HEADERS.work}, ${HEADERS.token}`,
};

/** `noSuchRoute` is the message for a client that expects another kind of directory. */
export function createHandler(routes: Routes, noSuchRoute: string, log: Log): RequestListener {
  const bodies = new Bodies();
  const table = new Map(
    Object.entries(routes).map(([path, it]) => [path, { [it.maxBytes ? 'POST' : 'GET']: it }]),
  );

  async function answer(
    route: Route,
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<Content> {
    const { maxBytes } = route;
    const gone = new AbortController();
    response.once('close', () => gone.abort());
    if (maxBytes && /^100-continue$/i.test(request.headers.expect ?? '')) response.writeContinue();
    const body = maxBytes ? await bodies.read(request, maxBytes) : new Uint8Array();
    if (!body) {
      const message = `the body is over ${maxBytes} bytes`;
      throw route.tooLong?.() ?? new DirectoryRefusal('too-large', message);
    }
    const result = await route.answer({
      body,
      work: request.headers[DIRECTORY_HEADERS.work]?.toString(),
      flow: circuitOf(request.socket),
      parameters: queryOf(request),
      gone: gone.signal,
    });
    return { type: typeof result === 'string' ? TEXT : BINARY, body: result };
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { handler, methods } = findRoute(table, request);
    if (handler) return send(response, 200, await answer(handler, request, response));
    if (methods.length === 0) throw new DirectoryRefusal('not-found', noSuchRoute);
    response.setHeader('allow', `${methods.join().replace('GET', 'GET, HEAD')}, OPTIONS`);
    if (request.method !== 'OPTIONS') {
      throw new DirectoryRefusal('wrong-method', `this route takes ${methods[0]}`);
    }
    response.writeHead(204, { ...COMMON_HEADERS, ...PREFLIGHT_HEADERS }).end();
  }

  return (request, response) => {
    // The clock's skew could help to find this host.
    response.sendDate = false;
    serve(request, response).catch((error: unknown) => {
      if (response.destroyed) return;
      if (error instanceof DirectoryRefusal) return refuse(response, error);
      // Only the kind of error: its message may quote the request.
      const { code, name } = error as NodeJS.ErrnoException;
      log(`a request failed inside the directory: ${code ?? name}`);
      refuse(response, new DirectoryRefusal('failed', 'the directory failed'));
    });
  };
}

function refuse(response: ServerResponse, refusal: DirectoryRefusal): void {
  const { code, status, content, message } = refusal;
  response.setHeader(DIRECTORY_HEADERS.refusal, code);
  if (status === 503) response.setHeader('retry-after', RETRY_AFTER_SECONDS);
  send(response, status, content ?? { type: TEXT, body: `${message}\n` });
}

function send(response: ServerResponse, status: number, { type, body }: Content): void {
  if (response.destroyed) return;
  const timer = setTimeout(() => response.destroy(), RESPONSE_MS).unref();
  const headers = { 'content-type': type, 'content-length': Buffer.byteLength(body) };
  response.once('close', () => clearTimeout(timer));
  response.writeHead(status, { ...COMMON_HEADERS, ...headers }).end(body);
}
