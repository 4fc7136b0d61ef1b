/** Answers on a connection that never became a request. */

import type { ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';

/** What Node gives a server's `clientError` listener. */
export interface ParseError extends Error {
  code?: string;
  reason?: string;
  rawPacket?: Buffer;
  bytesParsed?: number;
}

type ClientError = [status: number, text: string];

const NOT_HTTP: ClientError = [400, 'The request is not valid HTTP.'];
const LONG_HEAD: ClientError = [431, 'The headers are too long.'];
const UNREADABLE = new Map<string | undefined, ClientError>([
  ['HPE_INVALID_URL', [400, 'The target is not valid: percent-encode any byte outside ASCII.']],
  ['HPE_HEADER_OVERFLOW', LONG_HEAD],
  ['ERR_HTTP_REQUEST_TIMEOUT', [408, 'The request took too long.']],
]);
const UNKNOWN_METHOD: ClientError = [501, 'The method is not supported.'];
/** What follows the byte at which a method stopped being one that Node knows. */
const REST_OF_METHOD = /^[\w!#$%&'*+.^`|~-]*(?: ?$| [/*]| https?:\/\/)/i;

export function refuseUnreadable(socket: Duplex, error: ParseError): void {
  refuse(
    socket,
    hasUnknownMethod(error) ? UNKNOWN_METHOD : (UNREADABLE.get(error.code) ?? NOT_HTTP),
  );
}

export function refuseLongHead(socket: Duplex): void {
  refuse(socket, LONG_HEAD);
}

export function refuseMethod(socket: Duplex): void {
  refuse(socket, UNKNOWN_METHOD);
}

/** Node has one code for an unknown method and for bytes that are not HTTP at all. */
function hasUnknownMethod({ code, reason, rawPacket, bytesParsed = 0 }: ParseError): boolean {
  // It knows those of RTSP, and objects only when it comes to the version.
  if (reason?.startsWith('Invalid method for HTTP')) return true;
  if (code !== 'HPE_INVALID_METHOD' || rawPacket === undefined) return false;
  return REST_OF_METHOD.test(rawPacket.toString('latin1', bytesParsed, bytesParsed + 64));
}

function refuse(socket: Duplex, [status, text]: ClientError): void {
  // Text written into the middle of a response would be taken for part of it.
  const answering = (socket as { _httpMessage?: ServerResponse })._httpMessage?.headersSent;
  if (!socket.writable || answering) socket.destroy();
  else closeWith(socket, status, text);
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
