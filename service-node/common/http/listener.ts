/** The HTTP listener: accepts connections and hands the gate one request at a time from each. */

import { createServer, type RequestListener } from 'node:http';
import type { Socket } from 'node:net';
import type { Log } from '../log.js';
import { Circuits } from './circuits.js';
import { closeWith, refuseUnreadable } from './client-errors.js';
import { Connections } from './connections.js';
import { bind, type Endpoint } from './endpoint.js';
import { inItsTurn } from './pipelining.js';
import { readProxyLine } from './proxy-line.js';
import { noteAccepted } from './turns.js';
import { borrowSocket, isWebSocket, WebSocketOnlyMessage } from './upgrades.js';

type ListenOptions = Endpoint & {
  proxyProtocol?: boolean | undefined;
  /** Asks tor to close a circuit. */
  closeCircuit?: ((id: number) => void) | undefined;
  connections?: Connections;
  log: Log;
};

export interface Listener {
  /** `unix:PATH` or `HOST:PORT`, with the real port if 0 was asked for. */
  address: string;
  /** Requests that are queued or being answered, other than event streams and WebSockets. */
  readonly inFlight: number;
  /** Tor may have restarted: no number seen so far is held against a visitor or closed. */
  forgetCircuits(): void;
  /** Takes no more connections or requests, and resolves when none is in flight. Then `close`. */
  drain(): Promise<void>;
  /** Ends every connection at once. */
  close(): Promise<void>;
}

const HEADERS_MS = 30_000;
const KEEP_ALIVE_MS = 120_000;
const IDLE_MS = 300_000;

export async function listen(handle: RequestListener, options: ListenOptions): Promise<Listener> {
  const { proxyProtocol, closeCircuit, connections = new Connections(), log } = options;
  const server = createServer({
    IncomingMessage: WebSocketOnlyMessage,
    headersTimeout: HEADERS_MS,
    keepAliveTimeout: KEEP_ALIVE_MS,
    // A large upload over Tor takes as long as it takes. The idle limit ends one that stalls.
    requestTimeout: 0,
    connectionsCheckingInterval: 5000,
    requireHostHeader: false,
  });
  // Node would hide headers past a count from us but still act on them. Their size stays capped.
  server.maxHeadersCount = 0;
  server.timeout = IDLE_MS;
  // On `close`, Node would take a response that is written but not yet sent for idle.
  server.closeIdleConnections = () => {};

  const begin: RequestListener = (request, response) => {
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
    // Node no longer watches this socket for idleness.
    socket.setTimeout(IDLE_MS).on('timeout', () => socket.destroy());
    socket.on('drain', () => response.emit('drain')).unshift(head);
    onRequest(request, response);
  });
  server.on('clientError', (error: Error & { code?: string; rawPacket?: Buffer }, socket) => {
    if (!proxyProtocol && error.rawPacket?.toString('latin1', 0, 9) === 'PROXY TCP') {
      log('a connection began with a PROXY line: if it came from tor, add --proxy-protocol');
    }
    refuseUnreadable(socket, error.code);
  });

  const newCircuits = (): Circuits => {
    const these: Circuits = new Circuits((id) => these === circuits && closeCircuit?.(id));
    return these;
  };
  let circuits = newCircuits();
  const httpListeners = server.listeners('connection');
  server.removeAllListeners('connection').on('connection', (socket) => {
    const serveHttp = (): void => {
      for (const listener of httpListeners) listener.call(server, socket);
    };
    const serveCircuit = (): void => {
      connections.noteCircuit(socket);
      serveHttp();
    };
    noteAccepted();
    connections.add(socket);
    if (proxyProtocol) expectProxyLine(socket, circuits, log, serveCircuit);
    else serveHttp();
  });

  const address = await bind(server, options);
  server.on('error', (error) => log(`cannot accept a connection: ${error.message}`));
  const closed = new Promise((resolve) => server.once('close', resolve));
  return {
    address,
    get inFlight() {
      return connections.inFlight;
    },
    forgetCircuits() {
      circuits = newCircuits();
    },
    drain() {
      if (server.listening) server.close();
      return connections.drain();
    },
    async close() {
      if (server.listening) server.close();
      connections.destroyAll();
      await closed;
    },
  };
}

/** Reads the PROXY line before `serveHttp` sees the connection. */
function expectProxyLine(
  socket: Socket,
  circuits: Circuits,
  log: Log,
  serveHttp: () => void,
): void {
  const deadline = setTimeout(() => socket.destroy(), HEADERS_MS);
  socket.on('error', () => socket.destroy()).once('close', () => clearTimeout(deadline));
  readProxyLine(socket, (line) => {
    if (line === 'invalid') {
      log(
        'a connection lacked the PROXY line: add "HiddenServiceExportCircuitID haproxy" to the torrc, or drop --proxy-protocol',
      );
      closeWith(socket, 400, 'This port expects a PROXY line first.');
      return;
    }
    clearTimeout(deadline);
    const { circuit, introduction } = line;
    if (circuit !== undefined && !circuits.add(circuit, socket, introduction)) socket.destroy();
    else serveHttp();
  });
}
