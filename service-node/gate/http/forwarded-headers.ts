/** Which headers cross the gate. Those that do keep their order, case and repeats. */

import type { IncomingMessage } from 'node:http';
import { TLSSocket } from 'node:tls';
import { cookieRemover } from '../../../sdk-ts/wire/cookies.js';
import {
  ACCESS_COOKIE,
  LANGUAGE_COOKIE,
  MARK_COOKIE,
  MEMBER_COOKIE,
  PASS_COOKIE,
  TICKET_COOKIE,
} from '../../../sdk-ts/wire/names.js';
import { isTokenAuthorization } from '../../../sdk-ts/wire/token.js';
import type { MaskHeader } from './dates.js';
import { isUntrusted, VISITOR_ADDRESS } from './proxy-headers.js';

/** Names and values in turn, as Node's `rawHeaders`. */
export type RawHeaders = string[];

/** These and the headers that `Connection` names are for one hop (RFC 9110, section 7.6.1). */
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

/** `Connection` cannot remove these. Without its length, a body would be read as a request. */
const ESSENTIAL = new Set(['host', 'content-length']);

/** `Postern-*`, with any punctuation: CGI and its successors cannot tell that from a hyphen. */
export const GATE_HEADER = /^postern[^a-z0-9]/i;
/** A site that took one of these for the real thing would wait for a body. */
const MISSPELLED_FRAMING = /^(content[^a-z0-9-]length|transfer[^a-z0-9-]encoding)$/;

const GIVES_ADDRESS = /^(x-forwarded-for|x-real-ip|forwarded)$/i;
const FIXED_ADDRESS = ['X-Forwarded-For', VISITOR_ADDRESS, 'X-Real-IP', VISITOR_ADDRESS];

const USUALLY_BODILESS = /^(GET|HEAD|DELETE|OPTIONS|TRACE)$/;

export const cookiesOfSite = cookieRemover(
  PASS_COOKIE,
  MARK_COOKIE,
  TICKET_COOKIE,
  LANGUAGE_COOKIE,
  MEMBER_COOKIE,
  ACCESS_COOKIE,
);

/** A request header as the site may see it: no token, no pass, and no forged proxy header. */
export function valueForSite(
  name: string,
  value: string,
  trustForwarded: boolean,
): string | undefined {
  if (name === 'authorization') return isTokenAuthorization(value) ? undefined : value;
  if (name === 'cookie') return cookiesOfSite(value) || undefined;
  const isDropped =
    GATE_HEADER.test(name) || MISSPELLED_FRAMING.test(name) || isUntrusted(name, trustForwarded);
  return isDropped ? undefined : value;
}

/** What to add to the headers that are `kept`, unless a trusted proxy has given an address. */
export function addressHeaders(kept: RawHeaders, trustForwarded: boolean): RawHeaders {
  const isAddress = (name: string, at: number): boolean => at % 2 === 0 && GIVES_ADDRESS.test(name);
  return trustForwarded && kept.some(isAddress) ? [] : FIXED_ADDRESS;
}

export function headersForSite(request: IncomingMessage, trustForwarded: boolean): RawHeaders {
  const headers = endToEnd(request, (name, value) => valueForSite(name, value, trustForwarded));
  headers.push(...addressHeaders(headers, trustForwarded));
  const isSchemeGiven = trustForwarded && 'x-forwarded-proto' in request.headers;
  if (request.socket instanceof TLSSocket && !isSchemeGiven)
    headers.push('X-Forwarded-Proto', 'https');
  const { 'transfer-encoding': coding, 'content-length': length } = request.headers;
  if (coding !== undefined) headers.push('Transfer-Encoding', 'chunked');
  else if (length === undefined && !USUALLY_BODILESS.test(request.method ?? '')) {
    headers.push('Content-Length', '0');
  }
  return headers;
}

/** The headers to pass on in either direction, each as `rewrite` leaves it. */
export function endToEnd(message: IncomingMessage, rewrite: MaskHeader): RawHeaders {
  const { headers, rawHeaders } = message;
  const named = namedIn(headers.connection);
  const kept: RawHeaders = [];
  const last: RawHeaders = [];
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const rawName = rawHeaders[at] ?? '';
    const name = rawName.toLowerCase();
    if (HOP_BY_HOP.has(name) || GATE_HEADER.test(name)) continue;
    if (named?.has(name) && !ESSENTIAL.has(name)) continue;
    const value = rewrite(name, rawHeaders[at + 1] ?? '');
    // Node garbles a file name outside ASCII, or throws, if it has met the length first.
    const goesLast = name === 'content-length' && headers['content-disposition'] !== undefined;
    if (value !== undefined) (goesLast ? last : kept).push(rawName, value);
  }
  return last.length === 0 ? kept : kept.concat(last);
}

/** A set, since a stranger chooses both how many are named and how many are sent. */
function namedIn(connection: string | undefined): Set<string> | undefined {
  if (connection === undefined || connection === 'keep-alive') return undefined;
  return new Set(connection.toLowerCase().match(/[^\s,]+/g));
}
