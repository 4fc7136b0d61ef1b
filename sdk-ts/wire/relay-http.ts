/** A request and a response as relays carry them: a line of JSON, and the body. */

import * as v from 'valibot';
import { malformed } from '../errors.js';
import { type Bytes, concat, fromUtf8, utf8 } from './bytes.js';
import { DIRECTORY_HEADERS } from './directory.js';
import { parseJson, wholeNumber } from './json.js';
import { HEADERS } from './names.js';

const MAX_HEAD_BYTES = 8192;
const NEWLINE = 10;

/** Nothing else is carried, so that no client looks different from another. */
export const CARRIED_OUT = [
  'accept',
  'content-type',
  'cookie',
  HEADERS.token,
  HEADERS.work,
  HEADERS.grant,
  DIRECTORY_HEADERS.work,
];
export const CARRIED_BACK = [
  'content-type',
  'set-cookie',
  'www-authenticate',
  HEADERS.refusal,
  DIRECTORY_HEADERS.refusal,
];

const ascii = v.pipe(v.string(), v.regex(/^[ -~]*$/));
const requestHead = v.object({
  method: v.picklist(['GET', 'POST']),
  site: ascii,
  path: ascii,
  headers: v.record(v.picklist(CARRIED_OUT), ascii),
});
const responseHead = v.object({
  status: wholeNumber(200, 599),
  headers: v.record(v.picklist(CARRIED_BACK), ascii),
});

export type RelayedRequest = v.InferOutput<typeof requestHead> & { body: Bytes };
export type RelayedResponse = v.InferOutput<typeof responseHead> & { body: Bytes };

export function encodeRelayed({ body, ...head }: RelayedRequest | RelayedResponse): Bytes {
  return concat([utf8(`${JSON.stringify(head)}\n`), body]);
}

export function parseRequest(bytes: Bytes): RelayedRequest {
  return parse(requestHead, bytes, 'the relayed request');
}

export function parseResponse(bytes: Bytes): RelayedResponse {
  return parse(responseHead, bytes, 'the relayed response');
}

export function textResponse(status: number, text: string): RelayedResponse {
  return { status, headers: { 'content-type': 'text/plain' }, body: utf8(`${text}\n`) };
}

/** Those of `names` for which `read` has a value. */
export function carried(
  names: readonly string[],
  read: (name: string) => string | null | undefined,
): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, read(name)]).filter(([, value]) => value));
}

function parse<Head extends object>(
  schema: v.GenericSchema<unknown, Head>,
  bytes: Bytes,
  subject: string,
): Head & { body: Bytes } {
  const end = bytes.subarray(0, MAX_HEAD_BYTES).indexOf(NEWLINE);
  if (end < 0) throw malformed(`${subject} has no head`);
  const head = parseJson(schema, fromUtf8(bytes.subarray(0, end)), subject);
  return { ...head, body: bytes.subarray(end + 1) };
}
