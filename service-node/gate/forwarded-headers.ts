/** Which headers cross the gate. Those that do keep their order, case and repeats. */

import type { IncomingMessage } from 'node:http';
import { isTokenAuthorization } from '../../sdk-ts/wire/token.js';
import { withoutPass } from './visit.js';

/** Names and values in turn, as Node's `rawHeaders`. */
export type RawHeaders = string[];

const HOP_BY_HOP = new Set([
  'connection',
  'expect',
  'keep-alive',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
]);

/** `Connection` may not strike these: without its length, a body would pass for a request. */
const ESSENTIAL = new Set(['host', 'content-length']);

/** With an underscore too, which CGI and its heirs cannot tell from a hyphen. */
export const OURS = /^postern[-_]/i;

const USUALLY_BODILESS = /^(GET|HEAD|DELETE|OPTIONS|TRACE)$/;

/** The site sees no token, no pass and no `Postern-*` header. */
export function headersForSite(request: IncomingMessage): RawHeaders {
  const headers = endToEnd(request, (name, value) => {
    if (name === 'authorization') return isTokenAuthorization(value) ? undefined : value;
    return name === 'cookie' ? withoutPass(value) || undefined : value;
  });
  if (request.headers['transfer-encoding'] !== undefined) {
    headers.push('Transfer-Encoding', 'chunked');
  } else if (
    request.headers['content-length'] === undefined &&
    !USUALLY_BODILESS.test(request.method ?? '')
  ) {
    headers.push('Content-Length', '0');
  }
  return headers;
}

export function headersForVisitor(response: IncomingMessage): RawHeaders {
  return endToEnd(response, (_name, value) => value);
}

function endToEnd(
  { headers, rawHeaders }: IncomingMessage,
  rewrite: (name: string, value: string) => string | undefined,
): RawHeaders {
  const named = headers.connection
    ?.toLowerCase()
    .split(',')
    .map((name) => name.trim());
  const kept: RawHeaders = [];
  const last: RawHeaders = [];
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const rawName = rawHeaders[at] ?? '';
    const name = rawName.toLowerCase();
    if (HOP_BY_HOP.has(name) || OURS.test(name)) continue;
    if (named?.includes(name) && !ESSENTIAL.has(name)) continue;
    const value = rewrite(name, rawHeaders[at + 1] ?? '');
    // Node garbles a file name outside ASCII, or throws, if it has met the length first.
    const goesLast = name === 'content-length' && headers['content-disposition'] !== undefined;
    if (value !== undefined) (goesLast ? last : kept).push(rawName, value);
  }
  return last.length === 0 ? kept : kept.concat(last);
}
