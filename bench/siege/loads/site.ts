/**
 * A process with eight workers that serves 40 requests a second. A worker stays with its request
 * through the body, a stream or a download, and finishes a page even if the visitor has gone.
 */

import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';

export interface Shape {
  /** What `/slow` takes. */
  slowMs?: number;
  /** Streams take no worker. */
  hasFreeStreams?: boolean;
  /** `/` takes no worker and no time. */
  hasStaticFront?: boolean;
}

const { slowMs = 2000, hasFreeStreams, hasStaticFront }: Shape = JSON.parse(process.argv[2] ?? '');
const PAGE_MS = 200;
const POLL_MS = 1000;
const PIECE = Buffer.alloc(65_536);
const withWorker = pLimit(8);

function closing(socket: Duplex): Promise<void> {
  return new Promise((resolve) => (socket.destroyed ? resolve() : socket.once('close', resolve)));
}

function hold(socket: Duplex, begin: () => void, isFree = false): void {
  const job = (): Promise<void> => {
    if (!socket.destroyed) begin();
    return closing(socket);
  };
  void (isFree ? job() : withWorker(job));
}

function answer(response: ServerResponse): void {
  response.setHeader('content-type', 'text/html').end('page');
}

function pourForEver(response: ServerResponse): void {
  while (response.write(PIECE));
  response.once('drain', () => pourForEver(response));
}

async function makePage(request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.method === 'POST') {
    const body = await request.toArray().catch(() => undefined);
    if (body === undefined) return;
  }
  await sleep((request.url === '/slow' ? slowMs : PAGE_MS) * (0.8 + 0.4 * Math.random()));
  answer(response);
}

const server = createServer({ requestTimeout: 0 }, (request, response) => {
  const { url, socket } = request;
  if (url === '/' && hasStaticFront) {
    answer(response);
  } else if (url === '/poll') {
    setTimeout(answer, POLL_MS, response);
  } else if (url === '/events') {
    response.setHeader('content-type', 'text/event-stream');
    hold(socket, () => response.write(': open\n\n'), hasFreeStreams);
  } else if (url === '/download') {
    hold(socket, () => pourForEver(response));
  } else if (url !== '/hang') {
    void withWorker(makePage, request, response);
  }
});
server.on('upgrade', (_, socket) => {
  const lines = ['HTTP/1.1 101 Switching Protocols', 'Connection: Upgrade', 'Upgrade: websocket'];
  socket.on('error', () => {}).on('end', () => socket.destroy());
  hold(socket.resume(), () => socket.write(`${lines.join('\r\n')}\r\n\r\n`), hasFreeStreams);
});
server.listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port));
process.on('disconnect', () => process.exit());
