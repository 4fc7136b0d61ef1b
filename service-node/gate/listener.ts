/** The socket edge: accepts connections and hands the gate one request at a time from each. */

import { once } from 'node:events';
import {
  createServer,
  IncomingMessage,
  type RequestListener,
  type Server,
  ServerResponse,
} from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Log } from '../log.js';
import { Circuits } from './circuits.js';
import { readProxyLine } from './proxy-line.js';
import { hasBody } from './visit.js';

export interface ListenOptions {
  host: string;
  port: number;
  proxyProtocol?: boolean | undefined;
  /** Asks tor to close a circuit. */
  closeCircuit?: ((id: number) => void) | undefined;
  log: Log;
}

export interface Listener {
  /** `HOST:PORT`, with the real port if 0 was asked for. */
  address: string;
  close(): Promise<void>;
}

const MAX_CONNECTIONS = 16_384;
const MAX_PIPELINED = 16;
const HEADERS_MS = 30_000;
const KEEP_ALIVE_MS = 120_000;
const IDLE_MS = 300_000;

type Complaint = [status: number, text: string];

const NOT_HTTP: Complaint = [400, 'The request is not valid HTTP.'];
const UNREADABLE = new Map<string | undefined, Complaint>([
  ['HPE_INVALID_URL', [400, 'The target is not valid: percent-encode any byte outside ASCII.']],
  ['HPE_HEADER_OVERFLOW', [431, 'The headers are too long.']],
  ['ERR_HTTP_REQUEST_TIMEOUT', [408, 'The request took too long.']],
]);

export async function listen(handle: RequestListener, options: ListenOptions): Promise<Listener> {
  const server = createServer({
    IncomingMessage: WebSocketOnlyMessage,
    headersTimeout: HEADERS_MS,
    keepAliveTimeout: KEEP_ALIVE_MS,
    // A large upload over Tor takes as long as it takes. The idle limit ends one that stalls.
    requestTimeout: 0,
    connectionsCheckingInterval: 5000,
    requireHostHeader: false,
  });
  server.maxConnections = MAX_CONNECTIONS;
  // Node would hide headers past a count from us but still act on them. Their size stays capped.
  server.maxHeadersCount = 0;
  server.timeout = IDLE_MS;

  const onRequest = oneAtATime((request, response) => {
    // The clock's skew could help to find this host.
    response.sendDate = false;
    handle(request, response);
  });
  server.on('request', onRequest).on('checkContinue', onRequest).on('checkExpectation', onRequest);
  server.on('upgrade', (request, socket: Socket, head) => {
    const response = responseForUpgrade(request, socket, head);
    if (response) onRequest(request, response);
  });
  server.on('clientError', (error, socket) => refuseUnreadable(error, socket, options));
  if (options.proxyProtocol) expectProxyLine(server, options);

  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)));
  });

  await once(server.listen({ host: options.host, port: options.port, backlog: 4096 }), 'listening');
  server.on('error', (error) => options.log(`cannot accept a connection: ${error.message}`));
  const { address, port } = server.address() as AddressInfo;
  return {
    address: `${address.includes(':') ? `[${address}]` : address}:${port}`,
    async close() {
      const closed = once(server.close(), 'close');
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

/**
 * Only a WebSocket may take over a connection: a tunnel such as h2c would carry any number of
 * requests past the gate. Node asks this property, and serves the rest as ordinary requests.
 */
class WebSocketOnlyMessage extends IncomingMessage {
  declare asksToUpgrade: boolean | null;

  set upgrade(value: boolean | null) {
    this.asksToUpgrade = value;
  }

  get upgrade(): boolean {
    if (!this.asksToUpgrade) return false;
    if (this.method === 'CONNECT') return true;
    return (
      this.method === 'GET' && /^websocket$/i.test(this.headers.upgrade ?? '') && !hasBody(this)
    );
  }
}

export function isWebSocket(request: IncomingMessage): boolean {
  return request instanceof WebSocketOnlyMessage && request.upgrade;
}

/** Lets a handshake be refused, or answered by the site, like any other request. */
function responseForUpgrade(
  request: IncomingMessage,
  socket: Socket,
  head: Buffer,
): ServerResponse | undefined {
  const response = new ServerResponse(request);
  // Node no longer watches this socket for errors, idleness or its end.
  socket.allowHalfOpen = false;
  socket.setTimeout(IDLE_MS).on('timeout', () => socket.destroy());
  socket.on('error', () => socket.destroy()).unshift(head);
  try {
    response.assignSocket(socket);
  } catch {
    // It was pipelined behind a request that is still being answered.
    socket.destroy();
    return undefined;
  }
  response.shouldKeepAlive = false;
  socket.on('drain', () => response.emit('drain'));
  return response.once('finish', () => socket.destroySoon());
}

/** Node would otherwise start every pipelined request at once, without limit. */
function oneAtATime(handle: RequestListener): RequestListener {
  const queued = new WeakMap<Socket, number>();
  return (request, response) => {
    if (response.socket !== null) return handle(request, response);
    const { socket } = request;
    const count = (change: number): number => {
      const total = (queued.get(socket) ?? 0) + change;
      queued.set(socket, total);
      return total;
    };
    if (count(+1) > MAX_PIPELINED) return void socket.destroy();
    response.once('socket', () => {
      count(-1);
      // Node is still attaching the socket, and would finish an early response twice.
      process.nextTick(handle, request, response);
    });
  };
}

function expectProxyLine(server: Server, { log, closeCircuit }: ListenOptions): void {
  const serveHttp = server.listeners('connection');
  const circuits = new Circuits(closeCircuit);
  server.removeAllListeners('connection').on('connection', (socket) => {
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
      if (line.circuit !== undefined && !circuits.add(line.circuit, socket)) socket.destroy();
      else for (const listener of serveHttp) listener.call(server, socket);
    });
  });
}

function refuseUnreadable(
  error: Error & { code?: string; rawPacket?: Buffer },
  socket: Duplex,
  options: ListenOptions,
): void {
  if (!options.proxyProtocol && error.rawPacket?.toString('latin1', 0, 9) === 'PROXY TCP') {
    options.log('a connection began with a PROXY line: if it came from tor, add --proxy-protocol');
  }
  // Text written into the middle of a response would be taken for part of it.
  const answering = (socket as { _httpMessage?: ServerResponse })._httpMessage?.headersSent;
  if (!socket.writable || answering) socket.destroy();
  else closeWith(socket, ...(UNREADABLE.get(error.code) ?? NOT_HTTP));
}

function closeWith(socket: Duplex, status: number, text: string): void {
  const head = [
    `HTTP/1.1 ${status} Refused`,
    'Connection: close',
    'Cache-Control: no-store',
    'Content-Type: text/plain',
    `Content-Length: ${text.length + 1}`,
  ];
  socket.end(`${head.join('\r\n')}\r\n\r\n${text}\n`, () => socket.destroy());
}
