/**
 * curl sends a query's letters as they were typed, and Node's parser takes no byte above 127 in a
 * target. So a connection's first target is percent-encoded for the parser, and restored for the site.
 */

import { isUtf8 } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { ParseError } from './client-errors.js';

const REQUEST_LINE = /^([A-Z-]+ )([!-~\x80-\xff]+) HTTP\//;
/** Encoding a longer one would let a stranger spend the gate's time. */
const MAX_LINE_BYTES = 4096;

const mended = new WeakMap<Duplex, { encoded: string; raw: string }>();

/** Whether more of a request line is to come, as when it spans two of Tor's cells. */
export function isPartOfLine(bytes: Buffer): boolean {
  if (bytes.length >= MAX_LINE_BYTES || bytes.includes('\n')) return false;
  return /^[A-Z-]*( |$)/.test(bytes.toString('latin1', 0, 32));
}

/** Returns what the parser should have in place of a connection's first bytes. */
export function withTargetEncoded(socket: Duplex, bytes: Buffer): Buffer {
  const { method, raw } = rawTargetIn(bytes) ?? {};
  if (method === undefined || raw === undefined) return bytes;
  const encoded = raw.replace(/[\x80-\xff]/g, (it) => `%${it.charCodeAt(0).toString(16)}`);
  mended.set(socket, { encoded, raw });
  return Buffer.concat([Buffer.from(method + encoded), bytes.subarray(method.length + raw.length)]);
}

/** As Latin-1, in which Node writes it. */
export function targetAsSent({ socket, url = '' }: IncomingMessage): string {
  const { encoded, raw = url } = mended.get(socket) ?? {};
  return url === encoded ? raw : url;
}

/** Whether it would be read on a new connection. A client tries that if a used one closes in silence. */
export function needsNewConnection(socket: Duplex, { code, rawPacket }: ParseError): boolean {
  const isUsed = ((socket as { bytesWritten?: number }).bytesWritten ?? 0) > 0;
  return code === 'HPE_INVALID_URL' && isUsed && rawTargetIn(rawPacket) !== undefined;
}

/** Only UTF-8: some sites take a lone byte such as A0 for a space, and would see another target. */
function rawTargetIn(bytes: Buffer | undefined): { method: string; raw: string } | undefined {
  const end = bytes?.indexOf('\n') ?? -1;
  const line = bytes && end > 0 && end < MAX_LINE_BYTES ? bytes.toString('latin1', 0, end) : '';
  if (!/[\x80-\xff]/.test(line)) return undefined;
  const [, method = '', raw] = REQUEST_LINE.exec(line) ?? [];
  return raw !== undefined && isUtf8(Buffer.from(raw, 'latin1')) ? { method, raw } : undefined;
}
