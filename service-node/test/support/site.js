/** Sites to stand behind a gate. */

import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { wireOf } from './http.js';

export const GREETING = 'hello from the site';

export function greet(request, response) {
  request.resume().on('end', () => {
    response.setHeader('Content-Type', 'text/html').end(GREETING);
  });
}

/** An HTTP site. `seen` holds each request that reached it, and `server` takes further listeners. */
export async function startSite(handle = greet) {
  const seen = [];
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    seen.push(request);
    response.sendDate = false;
    handle(request, response);
  });
  return { ...(await serve(server)), seen };
}

/** A site whose every byte the test writes. `accept()` resolves to its next connection. */
export async function startRawSite() {
  const wires = [];
  const server = createTcpServer((socket) => wires.push(wireOf(socket)));
  const accept = async () => {
    if (wires.length === 0) await once(server, 'connection');
    return wires.shift();
  };
  return { ...(await serve(server)), accept };
}

/** A site that refuses connections. One of our own sockets holds its port, so nobody else can. */
export async function deadSite() {
  const { port } = await startRawSite();
  const holder = connect({ port, host: '127.0.0.1', localAddress: '127.0.0.1' });
  await once(
    holder.on('error', () => {}),
    'connect',
  );
  onTestFinished(() => holder.destroy());
  return { url: new URL(`http://127.0.0.1:${holder.localPort}`), seen: [] };
}

/** Puts any server on a free loopback port until the test ends. */
export async function serve(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { server, port, sockets, url: new URL(`http://127.0.0.1:${port}`) };
}

/** A site that sends as `Postern-Grant` whatever a request has in `X-Grant`. */
export function grantingSite() {
  return startSite((request, response) => {
    const grant = request.headers['x-grant'];
    if (grant) response.setHeader('Postern-Grant', grant).setHeader('Cache-Control', 'max-age=60');
    greet(request, response);
  });
}
