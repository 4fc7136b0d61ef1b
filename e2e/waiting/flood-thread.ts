/** Floods a loopback port with requests that carry no token, and stops by itself. */

import { connect, type Socket } from 'node:net';
import { workerData } from 'node:worker_threads';

export interface FloodOrder {
  port: number;
  host: string;
  perSecond: number;
  seconds: number;
}

const MAX_CONNECTIONS = 1024;
const STEP_MS = 10;

const { port, host, perSecond, seconds } = workerData as FloodOrder;
/** What claims to be a browser is challenged. The rest queue, in the lane of those who waited. */
const REQUESTS = ['text/html', '*/*'].map(
  (accept) => `GET /flood HTTP/1.1\r\nHost: ${host}\r\nAccept: ${accept}\r\n\r\n`,
);

const idle = new Set<Socket>();
let [connections, due] = [0, 0];

function takeConnection(): Socket | undefined {
  for (const socket of idle) if (idle.delete(socket)) return socket;
  if (connections >= MAX_CONNECTIONS) return undefined;
  connections += 1;
  const socket = connect({ host: '127.0.0.1', port, noDelay: true });
  return socket
    .on('data', (bytes: Buffer) => bytes.toString('latin1', 0, 5) === 'HTTP/' && idle.add(socket))
    .on('error', () => {})
    .on('close', () => {
      connections -= 1;
      idle.delete(socket);
    });
}

const began = performance.now();
setInterval(() => {
  const elapsed = (performance.now() - began) / 1000;
  if (elapsed > seconds) process.exit();
  for (; due < elapsed * perSecond; due++) takeConnection()?.write(REQUESTS[due % 2] ?? '');
}, STEP_MS);
