/** A process that copes: it needs no worker for what is open, and makes a page in 20 ms. */

import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Server } from 'socket.io';
import { LONG_PAGE_SECONDS, THE_END, TRANSFER_SECONDS } from './pace.js';

const PAGE_MS = 20;
const NEWS_MS = 10_000;

function endAfter(milliseconds: number, response: ServerResponse): void {
  setTimeout(() => response.end(THE_END), milliseconds);
}

function drip(response: ServerResponse, type: string, piece: string, everyMs: number): void {
  response.setHeader('content-type', type).write(piece);
  const timer = setInterval(() => response.writableEnded || response.write(piece), everyMs);
  response.once('close', () => clearInterval(timer));
  endAfter(1000 * TRANSFER_SECONDS, response);
}

const server = createServer((request, response) => {
  const { url } = request;
  response.setHeader('content-type', 'text/html');
  if (url === '/poll') endAfter(8000 + 6000 * Math.random(), response);
  else if (url === '/events') drip(response, 'text/event-stream', 'data: news\n\n', 5000);
  else if (url === '/download') drip(response, 'application/zip', 'z'.repeat(16_384), 250);
  else if (url === '/export') endAfter(1000 * LONG_PAGE_SECONDS, response);
  else request.resume().on('end', () => endAfter(PAGE_MS, response));
});

const chat = new Server(server, { transports: ['polling'] });
chat.on('connection', (socket) => socket.on('say', (heard: () => void) => heard()));
setInterval(() => chat.emit('news'), NEWS_MS);

server.listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port));
process.on('disconnect', () => process.exit());
