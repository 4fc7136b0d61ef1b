/** What a connection sends before Node's parser gets it: the PROXY line, and the first bytes of HTTP. */

import type { Socket } from 'node:net';
import type { Log } from '../log.js';
import { closeWith, refuseUnreadable } from './client-errors.js';
import { type ProxyLine, readProxyLine } from './proxy-line.js';
import { isPartOfLine, withTargetEncoded } from './raw-target.js';

export const HEADERS_MS = 30_000;

const NO_PROXY_LINE =
  'a connection lacked the PROXY line: add "HiddenServiceExportCircuitID haproxy" to the torrc, or drop --proxy-protocol';
const NO_TLS =
  'a connection to --listen-tls did not begin with TLS: lead only port 443 there, and add --proxy-protocol if tor sends a PROXY line';
const NOT_TLS = /^ERR_SSL_(HTTP_REQUEST|WRONG_VERSION_NUMBER)$/;
const TIMED_OUT = Object.assign(new Error(), { code: 'ERR_HTTP_REQUEST_TIMEOUT' });

export function expectProxyLine(socket: Socket, log: Log, next: (line: ProxyLine) => void): void {
  const deadline = setTimeout(() => socket.destroy(), HEADERS_MS);
  socket.on('error', () => socket.destroy()).once('close', () => clearTimeout(deadline));
  readProxyLine(socket, (line) => {
    if (line === 'invalid') {
      log(NO_PROXY_LINE);
      closeWith(socket.resume(), 400, 'This port expects a PROXY line first.');
      return;
    }
    clearTimeout(deadline);
    next(line);
  });
}

/** Calls `next` when a request's first line has come, with its bytes still to be read. */
export function expectRequest(socket: Socket, log: Log, next: () => void): void {
  const deadline = setTimeout(() => {
    refuseUnreadable(socket, TIMED_OUT);
    // Before the end of a handshake, nothing can be sent.
    socket.destroy();
  }, HEADERS_MS);
  const onClose = (): void => clearTimeout(deadline);
  const onEnd = (): void => void socket.destroy();
  socket.on('error', ({ code = '' }: NodeJS.ErrnoException) => {
    if (NOT_TLS.test(code)) log(NO_TLS);
    socket.destroy();
  });
  socket.on('close', onClose).on('end', onEnd);
  let held: Buffer | undefined;
  const onData = (chunk: Buffer): void => {
    held = held ? Buffer.concat([held, chunk]) : chunk;
    if (isPartOfLine(held)) return;
    clearTimeout(deadline);
    socket.off('data', onData).off('close', onClose).off('end', onEnd);
    socket.pause().unshift(withTargetEncoded(socket, held));
    held = undefined;
    next();
    socket.resume();
  };
  socket.on('data', onData);
  socket.resume();
}
