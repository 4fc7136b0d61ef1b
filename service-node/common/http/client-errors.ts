/** Answers on a connection that never became a request. */

import type { ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';

type ClientError = [status: number, text: string];

const NOT_HTTP: ClientError = [400, 'The request is not valid HTTP.'];
const UNREADABLE = new Map<string | undefined, ClientError>([
  ['HPE_INVALID_URL', [400, 'The target is not valid: percent-encode any byte outside ASCII.']],
  ['HPE_HEADER_OVERFLOW', [431, 'The headers are too long.']],
  ['ERR_HTTP_REQUEST_TIMEOUT', [408, 'The request took too long.']],
]);

/** `code` is that of Node's error. */
export function refuseUnreadable(socket: Duplex, code: string | undefined): void {
  // Text written into the middle of a response would be taken for part of it.
  const answering = (socket as { _httpMessage?: ServerResponse })._httpMessage?.headersSent;
  if (!socket.writable || answering) socket.destroy();
  else closeWith(socket, ...(UNREADABLE.get(code) ?? NOT_HTTP));
}

export function closeWith(socket: Duplex, status: number, text: string): void {
  const head = [
    `HTTP/1.1 ${status} Refused`,
    'Connection: close',
    'Cache-Control: no-store',
    'Content-Type: text/plain',
    `Content-Length: ${text.length + 1}`,
  ];
  socket.end(`${head.join('\r\n')}\r\n\r\n${text}\n`, () => socket.destroy());
}
