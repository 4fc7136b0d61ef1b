/** A relay's listener: serves two public documents, and holds WebSockets until their hello. */

import { createServer, type RequestListener } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { asciiExcerpt } from '../../sdk-ts/common/text.js';
import type { Socket } from '../../sdk-ts/net/transport.js';
import { asSocket } from '../../sdk-ts/platform/node-socket.js';
import { bytesOf } from '../../sdk-ts/relay/link.js';
import { REFUSED, RELAY_ROUTES, SEALED_PACKET_BYTES } from '../../sdk-ts/wire/relay.js';
import { bind, type Endpoint } from '../common/http/endpoint.js';
import type { Log } from '../common/log.js';

export interface Host {
  list(): string;
  quote(): string;
  /** Resolves to why the socket was refused, or to undefined once it is a link. */
  greet(socket: Socket, greeting: Uint8Array): Promise<string | undefined>;
  log: Log;
}

export interface RelayListener {
  address: string;
  close(): Promise<void>;
}

/** Connections that are no link yet. The oldest makes room, so that idle ones keep nobody out. */
const MAX_PENDING = 512;
/** Time to read the longest list over a slow circuit. */
const PENDING_MS = 120_000;
const MAX_REASON_LENGTH = 123;

export async function listenForLinks(host: Host, at: Endpoint): Promise<RelayListener> {
  const pending = new Map<Duplex, NodeJS.Timeout>();
  const forget = (connection: Duplex): void => {
    clearTimeout(pending.get(connection));
    pending.delete(connection);
  };
  const dismiss = (connection: Duplex): void => {
    forget(connection);
    connection.destroy();
  };
  const upgrader = new WebSocketServer({
    noServer: true,
    path: RELAY_ROUTES.link,
    maxPayload: SEALED_PACKET_BYTES,
    clientTracking: false,
    // A pong for each ping would be memory that a stranger can grow.
    autoPong: false,
  });

  function awaitHello(webSocket: WebSocket, connection: Duplex): void {
    const socket = asSocket(webSocket);
    socket.binaryType = 'arraybuffer';
    socket.onmessage = async ({ data }) => {
      socket.onmessage = () => dismiss(connection);
      const refusal = await host.greet(socket, bytesOf(data));
      if (refusal === undefined) forget(connection);
      else socket.close(REFUSED, asciiExcerpt(refusal, MAX_REASON_LENGTH));
    };
  }

  const serve = serveDocuments(host);
  // Node's own answer to an `Expect` header has a `Date`.
  const server = createServer({ requireHostHeader: false }, serve).on('checkExpectation', serve);
  server.on('connection', (connection) => {
    const [oldest] = pending.keys();
    if (oldest && pending.size >= MAX_PENDING) dismiss(oldest);
    const deadline = setTimeout(() => dismiss(connection), PENDING_MS);
    pending.set(connection, deadline);
    connection.once('close', () => forget(connection));
  });
  server.on('upgrade', (request, connection, head) =>
    upgrader.handleUpgrade(request, connection, head, (it) => awaitHello(it, connection)),
  );

  const address = await bind(server, at);
  server.on('error', (error) => host.log(`cannot accept a connection: ${error.message}`));
  return {
    address,
    close() {
      for (const connection of pending.keys()) dismiss(connection);
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}

function serveDocuments({ list, quote }: Host): RequestListener {
  const documents = new Map<string | undefined, () => string>([
    [RELAY_ROUTES.list, list],
    [RELAY_ROUTES.work, quote],
  ]);
  return ({ method, url }, response) => {
    const text = method === 'GET' ? documents.get(url)?.() : undefined;
    // The clock's skew could help to find this host.
    response.sendDate = false;
    response.writeHead(text === undefined ? 404 : 200, {
      'access-control-allow-origin': '*',
      'cache-control': 'no-store',
      connection: 'close',
      'content-type': 'text/plain; charset=utf-8',
      'x-content-type-options': 'nosniff',
    });
    response.end(text ?? 'This is a Postern relay, and it has no such route.\n');
  };
}
