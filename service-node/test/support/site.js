/** Sites to stand behind a gate. */

import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { head, until, wireOf } from './http.js';

export const GREETING = 'hello from the site';

export function greet(request, response) {
  request.resume().on('end', () => {
    response.setHeader('Content-Type', 'text/html').end(GREETING);
  });
}

const PROBE_AGENT = 'postern-probe';
const PROBE_ANSWER = head('HTTP/1.1 200 OK', 'Content-Length: 0', 'Connection: close');

export const isProbe = ({ headers }) => headers['user-agent'] === PROBE_AGENT;

/**
 * An HTTP site. `seen` holds each visitor's request that reached it, and `server` takes further
 * listeners. A gate may probe it in any test on a busy machine, so probes go to `handleProbe`,
 * are listed in `probes`, and are left out of `sockets`.
 */
export async function startSite(handle = greet, handleProbe = greet) {
  const [seen, probes] = [[], []];
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    response.sendDate = false;
    if (isProbe(request)) {
      site.setAside(request.socket);
      probes.push(request);
      handleProbe(request, response);
    } else {
      seen.push(request);
      handle(request, response);
    }
  });
  const site = await serve(server);
  return { ...site, seen, probes };
}

/** A site that answers probes itself, and calls `onVisitor` with any other socket as it speaks. */
export async function startTcpSite(onVisitor) {
  const server = createTcpServer((socket) => {
    socket.on('error', () => {});
    socket.once('data', (bytes) => {
      if (bytes.includes(`user-agent: ${PROBE_AGENT}\r\n`)) {
        site.setAside(socket);
        socket.end(PROBE_ANSWER);
        return;
      }
      socket.pause().unshift(bytes);
      onVisitor(socket);
      socket.resume();
    });
  });
  const site = await serve(server);
  return site;
}

/** A site whose every byte the test writes. `accept()` resolves to the next visitor's connection. */
export async function startRawSite() {
  const wires = [];
  const site = await startTcpSite((socket) => wires.push(wireOf(socket)));
  return { ...site, accept: () => until(() => wires.length > 0).then(() => wires.shift()) };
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
  const [sockets, others] = [[], []];
  server.on('connection', (socket) => sockets.push(socket));
  const setAside = (socket) => {
    if (sockets.includes(socket)) others.push(...sockets.splice(sockets.indexOf(socket), 1));
  };
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of [...sockets, ...others]) socket.destroy();
  });
  const { port } = server.address();
  return { server, port, sockets, setAside, url: new URL(`http://127.0.0.1:${port}`) };
}

/** A site that sends as `Postern-Grant` whatever a request has in `X-Grant`. */
export function grantingSite() {
  return startSite((request, response) => {
    const grant = request.headers['x-grant'];
    if (grant) response.setHeader('Postern-Grant', grant).setHeader('Cache-Control', 'max-age=60');
    greet(request, response);
  });
}
