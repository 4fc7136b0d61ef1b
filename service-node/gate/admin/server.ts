/** The HTTP that the admin socket and the admin listener share. */

import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../../sdk-ts/errors.js';
import { findRoute, pathOf, type RouteTable } from '../../common/http/request.js';

type Handler = (body: string) => Reply | Promise<Reply>;
export type Route = Partial<Record<'GET' | 'PUT' | 'POST', Handler>>;

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

export interface AdminRequest {
  message: IncomingMessage;
  /** HEAD counts as GET. */
  method: string;
  path: string;
  /** The body, or the reply that refuses it. It is read at the first call. */
  body(): Promise<string | Reply>;
}

const MAX_CONNECTIONS = 128;
const MAX_BODY_BYTES = 64;
const REQUEST_MS = 10_000;
const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  // Not no-referrer, under which a browser may give the page's own requests the origin "null".
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

export function createAdminServer(
  answer: (request: AdminRequest) => Promise<Reply>,
  maxBodyBytes = MAX_BODY_BYTES,
): Server {
  const limits = { requestTimeout: REQUEST_MS, connectionsCheckingInterval: REQUEST_MS };
  const server = createServer(limits, async (message, response) => {
    const { status, headers, body } = await answer(requestOf(message, maxBodyBytes)).catch(
      (error: unknown) => line(500, messageOf(error)),
    );
    response.writeHead(status, { ...HEADERS, ...headers }).end(body);
  });
  server.maxConnections = MAX_CONNECTIONS;
  return server;
}

export async function closeServer(server: Server): Promise<void> {
  const closed = once(server.close(), 'close');
  server.closeAllConnections();
  await closed;
}

/** The caller must have authorized the request. */
export async function dispatch(request: AdminRequest, routes: RouteTable<Handler>): Promise<Reply> {
  const { handler, methods } = findRoute(routes, request.message);
  if (methods.length === 0) return line(404, 'there is no such route');
  if (!handler) return line(405, `use ${methods.join()}`, { allow: methods.join() });
  const body = await request.body();
  return typeof body === 'string' ? handler(body.trim()) : body;
}

function requestOf(message: IncomingMessage, maxBodyBytes: number): AdminRequest {
  const path = pathOf(message.url ?? '');
  const method = message.method === 'HEAD' ? 'GET' : (message.method ?? '');
  let body: Promise<string | Reply> | undefined;
  return { message, method, path, body: () => (body ??= readBody(message, maxBodyBytes)) };
}

async function readBody(message: IncomingMessage, maxBytes: number): Promise<string | Reply> {
  const { 'content-length': length = 0, 'transfer-encoding': coding } = message.headers;
  if (coding !== undefined) return line(411, 'send a Content-Length');
  if (Number(length) > maxBytes) return line(413, 'the body must be one word');
  return text(message);
}

export function content(type: string, body: string, headers?: Record<string, string>): Reply {
  return { status: 200, headers: { 'content-type': type, ...headers }, body };
}

export function json(value: unknown): Reply {
  return content('application/json', `${JSON.stringify(value)}\n`);
}

export function line(status: number, text: string, headers?: Record<string, string>): Reply {
  return { ...content('text/plain; charset=utf-8', `${text}\n`, headers), status };
}
