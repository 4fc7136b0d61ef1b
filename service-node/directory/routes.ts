/** The directory's HTTP interface. */

import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import {
  BINARY,
  DIRECTORY_HEADERS,
  DIRECTORY_ROUTES,
  MAX_COMMITMENTS_BYTES,
  MAX_DESCRIPTOR_FILE_BYTES,
  MAX_QUERY_BYTES,
} from '../../sdk-ts/wire/directory.js';
import { HEADERS } from '../../sdk-ts/wire/names.js';
import type { Log } from '../log.js';
import { Bodies } from './bodies.js';
import { DirectoryRefusal } from './refusal.js';
import type { ServedTable } from './served-table.js';
import type { Offer } from './toll.js';

export interface RouteParts {
  table: ServedTable;
  publish(offer: Offer): Promise<void>;
  commit(offer: Offer): Promise<void>;
  log: Log;
}

type Content = NonNullable<DirectoryRefusal['content']>;

interface Route {
  methods: string[];
  answer(request: IncomingMessage, response: ServerResponse): Promise<Content>;
}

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

export function createHandler(parts: RouteParts): RequestListener {
  const routes = routeTable(parts);

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const route = routes.get(request.url?.replace(/\?.*/s, '') ?? '');
    if (!route) throw new DirectoryRefusal('not-found', 'a Postern directory has no such route');
    if (route.methods.includes(request.method ?? '')) {
      return send(response, 200, await route.answer(request, response));
    }
    response.setHeader('allow', [...route.methods, 'OPTIONS'].join(', '));
    if (request.method !== 'OPTIONS') {
      throw new DirectoryRefusal('wrong-method', `this route takes ${route.methods[0]}`);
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
      parts.log(`a request failed inside the directory: ${code ?? name}`);
      refuse(response, new DirectoryRefusal('failed', 'the directory failed'));
    });
  };
}

function routeTable({ table, publish, commit }: RouteParts): Map<string, Route> {
  const bodies = new Bodies();
  const read = (request: IncomingMessage, response: ServerResponse, maxBytes: number) => {
    if (/^100-continue$/i.test(request.headers.expect ?? '')) response.writeContinue();
    return bodies.read(request, maxBytes);
  };

  const upload = (take: RouteParts['publish'], maxBytes: number): Route => ({
    methods: ['POST'],
    async answer(request, response) {
      const body = await read(request, response, maxBytes);
      if (!body) throw new DirectoryRefusal('too-large', `the body is over ${maxBytes} bytes`);
      await take({ body, work: request.headers[DIRECTORY_HEADERS.work]?.toString() });
      return { type: TEXT, body: 'stored\n' };
    },
  });

  const layout: Route = {
    methods: ['GET', 'HEAD'],
    answer: async () => ({ type: BINARY, body: table.layout() }),
  };

  const query: Route = {
    methods: ['POST'],
    async answer(request, response) {
      const gone = new AbortController();
      response.once('close', () => gone.abort());
      const body = await read(request, response, MAX_QUERY_BYTES);
      if (!body) throw new DirectoryRefusal('query-length', 'the query is too long for any table');
      return { type: BINARY, body: await table.answer(body, gone.signal) };
    },
  };

  return new Map([
    [DIRECTORY_ROUTES.publish, upload(publish, MAX_DESCRIPTOR_FILE_BYTES)],
    [DIRECTORY_ROUTES.commit, upload(commit, MAX_COMMITMENTS_BYTES)],
    [DIRECTORY_ROUTES.layout, layout],
    [DIRECTORY_ROUTES.query, query],
  ]);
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
