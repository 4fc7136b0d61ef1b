/** The admin listener: apart from the one that visitors reach, on loopback, behind a secret. */

import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../sdk-ts/errors.js';
import { formatEndpoint } from '../gate/bind.js';
import type { Core } from '../gate/core.js';
import { type Address, ensureSecret, noteAddress } from './files.js';
import { bearsSecret, comesFromAnotherPage, namesLoopback } from './guard.js';
import { History, SAMPLE_MS } from './history.js';
import { loopbackAddress } from './loopback.js';
import { loadPage } from './page.js';
import { line, type Reply } from './reply.js';
import { createRoutes, type Route, type RouteOptions } from './routes.js';
import { readStatus } from './status.js';

interface AdminOptions extends Address, RouteOptions {}

interface Admin {
  /** `HOST:PORT`, with the real port if 0 was asked for. */
  address: string;
  close(): Promise<void>;
}

interface Offer {
  secret: string;
  /** The page's own files, which say nothing of the gate and need no secret. */
  page: ReadonlyMap<string, Reply>;
  routes: ReadonlyMap<string, Route>;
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

export async function openAdmin(core: Core, options: AdminOptions): Promise<Admin> {
  const { settings, stopwatch, log } = core;
  const host = loopbackAddress(options.host);
  const history = new History(readStatus(core, options), stopwatch());
  const offer: Offer = {
    secret: await ensureSecret(settings.data),
    page: await loadPage({ hasDrill: options.drill !== undefined }),
    routes: createRoutes(core, history, options),
  };

  const limits = { requestTimeout: REQUEST_MS, connectionsCheckingInterval: REQUEST_MS };
  const server = createServer(limits, async (request, response) => {
    const { status, headers, body } = await answer(request, offer).catch((error: unknown) =>
      line(500, messageOf(error)),
    );
    response.writeHead(status, { ...HEADERS, ...headers }).end(body);
  });
  server.maxConnections = MAX_CONNECTIONS;

  let port: number;
  let removeNote: () => Promise<void>;
  try {
    await once(server.listen(options.port, host), 'listening');
    ({ port } = server.address() as AddressInfo);
    removeNote = await noteAddress(settings.data, { host, port });
  } catch (cause) {
    server.close();
    throw new Error(`cannot open the admin listener: ${messageOf(cause)}`, { cause });
  }
  server.on('error', (error) => log(`the admin listener cannot accept: ${error.message}`));
  const sample = (): void => history.add(readStatus(core, options), stopwatch());
  const sampling = setInterval(sample, SAMPLE_MS).unref();

  return {
    address: formatEndpoint({ host, port }),
    async close() {
      clearInterval(sampling);
      await removeNote();
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

async function answer(request: IncomingMessage, { secret, page, routes }: Offer): Promise<Reply> {
  if (!namesLoopback(request)) return line(403, 'the Host header must name a loopback address');
  const [path = ''] = (request.url ?? '').split('?');
  const method = request.method === 'HEAD' ? 'GET' : request.method;
  const file = page.get(path);
  if (file && method === 'GET') return file;

  if (comesFromAnotherPage(request)) return line(403, 'requests from other pages are refused');
  if (!bearsSecret(request, secret)) {
    const advice = 'send "Authorization: Bearer" and the contents of the admin-secret file';
    return line(401, advice, { 'www-authenticate': 'Bearer' });
  }
  const route = routes.get(path);
  if (route === undefined) return line(404, 'there is no such route');
  if (method !== route.method) return line(405, `use ${route.method}`, { allow: route.method });

  const { 'content-length': length = 0, 'transfer-encoding': coding } = request.headers;
  if (coding !== undefined) return line(411, 'send a Content-Length');
  if (Number(length) > MAX_BODY_BYTES) return line(413, 'the body must be one word');
  return route.answer((await text(request)).trim());
}
