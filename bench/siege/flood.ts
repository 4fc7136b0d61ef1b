/** A process that floods one loopback port for a set time, reports what it sent, and ends. */

import { randomBytes } from 'node:crypto';
import { connect, type Socket } from 'node:net';
import { MEDIA_TYPES, ROUTES } from '../../sdk-ts/wire/names.js';
import { formatPayment } from '../../sdk-ts/wire/work.js';
import { pathFor, proxyLine, rawRequest } from './requests.js';

export type Flood =
  /** With `namesCircuits`, each connection begins with a PROXY line for a new circuit. */
  | { kind: 'tokenless'; perSecond: number; namesCircuits?: boolean }
  /** `token` is well formed and names a live key. `order` is an issuance request, in Latin-1. */
  | { kind: 'forged'; perSecond: number; token: string; order: string }
  | { kind: 'paid'; perSecond: number; passes: string[]; tokens: string[] }
  | { kind: 'slow'; connections: number };

export type Orders = Flood & { port: number; seconds: number };

const MAX_SECONDS = 180;
const MAX_CONNECTIONS = 5000;
const NAVIGATION = ['Sec-Fetch-Mode: navigate', 'Accept-Encoding: gzip'];

let sent = 0;
let open = 0;
/** The last circuit's number, which is far above those of honest visitors. */
let circuit: number | undefined;

function dial(port: number): Socket {
  open += 1;
  const socket = connect({ port, host: '127.0.0.1', noDelay: true });
  if (circuit !== undefined) socket.write(proxyLine(++circuit));
  return socket.on('error', () => {}).once('close', () => open--);
}

/** Keeps the pace whatever the answers are, unless every connection is waiting for one. */
function atRate(perSecond: number, send: (number: number) => void): void {
  const began = performance.now();
  let due = 0;
  setInterval(() => {
    const target = ((performance.now() - began) * perSecond) / 1000;
    due = Math.max(due, target - perSecond / 10);
    for (; due < target; due++) send(sent);
  }, 2);
}

/** Sends on a connection that has had its answer, or else on a new one. */
function reusing(port: number, onAnswer?: (head: string) => void): (text: () => string) => void {
  const idle = new Set<Socket>();
  function another(): Socket | undefined {
    if (open >= MAX_CONNECTIONS) return undefined;
    const socket = dial(port).once('close', () => idle.delete(socket));
    return socket.on('data', (bytes: Buffer) => {
      if (bytes.toString('latin1', 0, 5) !== 'HTTP/') return;
      onAnswer?.(bytes.toString('latin1'));
      idle.add(socket);
    });
  }
  return (text) => {
    const socket = idle.values().next().value ?? another();
    if (socket === undefined) return;
    idle.delete(socket);
    socket.write(text(), 'latin1');
    sent += 1;
  };
}

/** Three in four carry a token. The rest carry a proof that takes a whole check to refute. */
function forgery(number: number, token: string, order: string): string {
  const close = 'Connection: close';
  if (number % 4 > 0)
    return rawRequest(`GET ${pathFor(number)}`, [`Postern-Token: ${token}`, close]);
  const proofs = [Buffer.concat([randomBytes(16), Buffer.alloc(16)])];
  const work = formatPayment({ price: 1, expires: Math.floor(Date.now() / 1000) + 200, proofs });
  const headers = [`Content-Type: ${MEDIA_TYPES.batchRequest}`, `Content-Length: ${order.length}`];
  return rawRequest(`POST ${ROUTES.issue}`, [...headers, `Postern-Work: ${work}`, close], order);
}

/** A third each are idle, upload a byte a second, and ask for a download that they never read. */
function holdOpen(port: number, number: number): void {
  const socket = dial(port).once('close', () => setTimeout(holdOpen, 1000, port, number));
  sent += 1;
  if (number % 3 === 0) {
    socket.resume();
  } else if (number % 3 === 1) {
    socket.resume().write(rawRequest('POST /upload', ['Content-Length: 1000000'], 'a'));
    const trickle = setInterval(() => socket.write('a'), 1000);
    socket.once('close', () => clearInterval(trickle));
    socket.once('data', () => socket.destroy());
  } else {
    socket.write(rawRequest('GET /download', []));
    // A refusal is read, so as to ask again.
    socket.once('data', (bytes) => (bytes.includes(' 200 ') ? socket.pause() : socket.destroy()));
  }
}

function start(orders: Orders): void {
  const { port } = orders;
  if (orders.kind === 'slow') {
    for (let number = 0; number < orders.connections; number++) {
      setTimeout(holdOpen, number / 2, port, number);
    }
  } else if (orders.kind === 'forged') {
    atRate(orders.perSecond, (number) => {
      if (open >= MAX_CONNECTIONS) return;
      dial(port)
        .resume()
        .write(forgery(number, orders.token, orders.order), 'latin1');
      sent += 1;
    });
  } else if (orders.kind === 'tokenless') {
    if (orders.namesCircuits) circuit = 2 ** 24;
    // Half pose as browsers, which are challenged, and half as git, which may queue.
    const send = reusing(port);
    atRate(orders.perSecond, (number) =>
      send(() => rawRequest(`GET ${pathFor(number >> 1)}`, number % 2 ? NAVIGATION : [])),
    );
  } else {
    const { passes, tokens } = orders;
    const send = reusing(port, (head) => {
      const pass = /^set-cookie: (postern=[^;]*)/im.exec(head)?.[1];
      if (pass) passes.push(pass);
    });
    const credential = (number: number): string => {
      const token = number % 10 === 9 && sent > orders.perSecond ? tokens.pop() : undefined;
      return token ? `Postern-Token: ${token}` : `Cookie: ${passes[number % passes.length]}`;
    };
    atRate(orders.perSecond, (number) =>
      send(() => rawRequest(`GET ${pathFor(number)}`, [credential(number)])),
    );
  }
}

process.on('disconnect', () => process.exit());
process.once('message', (orders: Orders) => {
  start(orders);
  const report = (): unknown => process.send?.(sent, () => process.exit());
  setTimeout(report, Math.min(orders.seconds, MAX_SECONDS) * 1000);
});
