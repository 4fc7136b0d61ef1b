/** The HTTP listener: accepts connections and hands the gate one request at a time from each. */

import { createServer, type RequestListener } from 'node:http';
import type { Socket } from 'node:net';
import type { Log } from '../log.js';
import { circuitOf, TorCircuits } from './circuits.js';
import {
  type ParseError,
  refuseLongHead,
  refuseMethod,
  refuseUnreadable,
} from './client-errors.js';
import { Connections } from './connections.js';
import { type Bind, bind, type Endpoint } from './endpoint.js';
import { expectProxyLine, expectRequest, HEADERS_MS } from './opening.js';
import { inItsTurn } from './pipelining.js';
import type { ProxyLine } from './proxy-line.js';
import { needsNewConnection } from './raw-target.js';
import { noteAccepted } from './turns.js';
import { borrowSocket, isWebSocket, WebSocketOnlyMessage } from './upgrades.js';

type ListenOptions = Endpoint & {
  proxyProtocol?: boolean | undefined;
  /** The same for all listeners of one tor. */
  circuits?: TorCircuits;
  /** Puts TLS on a connection. */
  secure?: ((socket: Socket) => Socket) | undefined;
  connections?: Connections;
  bind?: Bind;
  log: Log;
};

export interface Listener {
  /** `unix:PATH` or `HOST:PORT`, with the real port if 0 was asked for. */
  address: string;
  /** Requests that are queued or being answered, other than event streams and WebSockets. */
  readonly inFlight: number;
  /** When each of those began, by `performance.now()`. */
  starts(): number[];
  /** Takes no more connections, and resolves when its own are done. Then `close`. */
  drain(graceMs: number): Promise<void>;
  /** Ends every connection at once. */
  close(): Promise<void>;
}

const KEEP_ALIVE_MS = 120_000;
const IDLE_MS = 300_000;
/**
 * A request's head may be as long as nginx takes. A connection that comes when many are open gets
 * half of that, so that a flood of unfinished heads holds little more memory for it.
 */
const HEAD_BYTES = { calm: 33 * 1024, crowded: 16 * 1024, crowd: 2048 };
/** Node counts an empty header as one byte, though it takes sixteen in memory. */
const MAX_HEADERS = 4096;
const TLS_HANDSHAKE = 0x16;
const HANDSHAKE_ANSWERS = 4;

export async function listen(handle: RequestListener, options: ListenOptions): Promise<Listener> {
  const { proxyProtocol, secure, log } = options;
  const { circuits = new TorCircuits(), connections = new Connections() } = options;
  const server = createServer({
    IncomingMessage: WebSocketOnlyMessage,
    headersTimeout: HEADERS_MS,
    keepAliveTimeout: KEEP_ALIVE_MS,
    // A large upload over Tor takes as long as it takes. The idle limit ends one that stalls.
    requestTimeout: 0,
    connectionsCheckingInterval: 5000,
    requireHostHeader: false,
  });
  server.maxHeadersCount = MAX_HEADERS;
  server.timeout = IDLE_MS;
  // On `close`, Node would take a response that is written but not yet sent for idle.
  server.closeIdleConnections = () => {};

  const begin: RequestListener = (request, response) => {
    // Node hides headers past the count from us, but still acts on them.
    if (request.rawHeaders.length >= 2 * MAX_HEADERS) return refuseLongHead(request.socket);
    const isEndless = isWebSocket(request) || request.headers.accept === 'text/event-stream';
    if (!connections.begin(response, isEndless)) return;
    // The clock's skew could help to find this host.
    response.sendDate = false;
    handle(request, response);
  };
  const onRequest: RequestListener = (request, response) =>
    inItsTurn(response, () => begin(request, response));
  server.on('request', onRequest).on('checkContinue', onRequest).on('checkExpectation', onRequest);
  server.on('upgrade', (request, _socket, head) => {
    // The socket is never given back, since the gate itself relays whatever the site answers.
    const response = borrowSocket(request)?.response;
    if (response === undefined) return;
    const { socket } = request;
    // Node no longer watches this socket for idleness. As there, a listener on the response takes over.
    socket.setTimeout(IDLE_MS).on('timeout', () => response.emit('timeout') || socket.destroy());
    socket.on('drain', () => response.emit('drain')).unshift(head);
    onRequest(request, response);
  });
  server.on('connect', (_request, socket) =>
    refuseMethod(socket.on('error', () => socket.destroy())),
  );
  server.on('clientError', (error: ParseError, socket) => {
    if (!proxyProtocol && error.rawPacket?.toString('latin1', 0, 9) === 'PROXY TCP') {
      log('a connection began with a PROXY line: if it came from tor, add --proxy-protocol');
    }
    if (error.rawPacket?.[0] === TLS_HANDSHAKE) {
      log('a connection began with TLS: if it came from port 443, lead that to --listen-tls');
    }
    if (needsNewConnection(socket, error)) socket.destroy();
    else refuseUnreadable(socket, error);
  });

  const httpListeners = server.listeners('connection');
  const serve = (accepted: Socket, { circuit, introduction }: Partial<ProxyLine> = {}): void => {
    const socket = secure?.(accepted) ?? accepted;
    if (socket !== accepted) connections.replace(accepted, socket);
    if (circuit !== undefined && !circuits.current.add(circuit, socket, introduction)) {
      socket.destroy();
      return;
    }
    // A handshake costs the gate more than a refusal does.
    if (secure && circuitOf(socket).countAnswer(performance.now(), HANDSHAKE_ANSWERS)) {
      socket.destroy();
      return;
    }
    if (proxyProtocol) connections.noteCircuit(socket);
    expectRequest(socket, log, () => {
      // Node reads this as it makes the connection's parser.
      const { calm, crowded, crowd } = HEAD_BYTES;
      Object.assign(server, { maxHeaderSize: connections.size > crowd ? crowded : calm });
      for (const listener of httpListeners) listener.call(server, socket);
    });
  };
  server.removeAllListeners('connection').on('connection', (socket) => {
    noteAccepted();
    connections.add(socket);
    if (proxyProtocol) expectProxyLine(socket, log, (line) => serve(socket, line));
    else serve(socket);
  });

  const address = await (options.bind ?? bind)(server, options);
  server.on('error', (error) => log(`cannot accept a connection: ${error.message}`));
  const closed = new Promise((resolve) => server.once('close', resolve));
  return {
    address,
    get inFlight() {
      return connections.inFlight;
    },
    starts: () => connections.starts(),
    drain(graceMs) {
      server.close();
      return connections.drain(graceMs);
    },
    async close() {
      server.close();
      connections.destroyAll();
      await closed;
    },
  };
}
