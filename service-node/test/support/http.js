/** Two ways to talk to a server: a whole exchange, or byte by byte. */

import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';

export const NAVIGATION = { 'sec-fetch-mode': 'navigate', accept: 'text/html' };
export const SCRIPT = { 'sec-fetch-mode': 'cors' };
/** A script that knows tokens, as the SDK does, and has none to send. */
export const CLIENT = { ...SCRIPT, 'postern-token': 'none' };

/** One request on a connection of its own. `code` is the gate's refusal code, if it refused. */
export function ask({ port }, path = '/', { method = 'GET', headers = {}, body } = {}) {
  return new Promise((resolve, reject) => {
    const outgoing = request({
      host: '127.0.0.1',
      port,
      path,
      method,
      headers: { connection: 'keep-alive', ...headers },
      agent: false,
    });
    outgoing.on('error', reject).on('response', (response) => {
      buffer(response)
        .then((bytes) => resolve(replyOf(response, bytes)), reject)
        .finally(() => outgoing.destroy());
    });
    outgoing.end(body);
  });
}

function replyOf({ statusCode, headers, rawHeaders }, body) {
  const pass = headers['set-cookie']?.find((cookie) => cookie.startsWith('postern='));
  return {
    status: statusCode,
    code: headers['postern-refusal'],
    /** As `postern=VALUE`, ready for a `Cookie` header. */
    pass: pass?.split(';')[0],
    headers,
    rawHeaders,
    body,
    text: body.toString(),
  };
}

/** A request's or response's head from its lines. */
export function head(...lines) {
  return `${lines.join('\r\n')}\r\n\r\n`;
}

/** The head of a request to `gate`, such as `requestTo(gate, 'GET /', 'Accept: text/html')`. */
export function requestTo(gate, methodAndTarget, ...headers) {
  return head(`${methodAndTarget} HTTP/1.1`, `Host: ${gate.host}`, ...headers);
}

export function chunk(text) {
  return `${text.length.toString(16)}\r\n${text}\r\n`;
}

/** A raw connection, which first sends `text`. */
export async function dial({ port }, text = '') {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true });
  onTestFinished(() => socket.destroy());
  const wire = wireOf(socket);
  await once(socket, 'connect');
  await wire.send(text);
  return wire;
}

/** Reads and writes a socket as Latin-1, so that one character is one byte. */
export function wireOf(socket) {
  let unread = '';
  let wake = () => {};
  const closed = new Promise((resolve) => socket.once('close', resolve));
  socket.on('error', () => {}).on('close', () => wake());
  socket.on('data', (bytes) => {
    unread += bytes.toString('latin1');
    wake();
  });
  return {
    socket,
    send: (text) => new Promise((resolve) => socket.write(text, 'latin1', resolve)),

    /** Takes everything up to and including `marker`; by default, one head. */
    async read(marker = '\r\n\r\n') {
      while (!unread.includes(marker)) {
        if (socket.closed) throw new Error(`closed before ${JSON.stringify(marker)}: ${unread}`);
        await new Promise((resolve) => {
          wake = resolve;
        });
      }
      const taken = unread.slice(0, unread.indexOf(marker) + marker.length);
      unread = unread.slice(taken.length);
      return taken;
    },

    /** Resolves to what is still unread, once the connection has closed. */
    rest: () => closed.then(() => unread),
  };
}

/** Waits for something that must happen. The limit only ends a test that has failed. */
export function until(condition) {
  return vi.waitUntil(condition, { interval: 5, timeout: 30_000 });
}
