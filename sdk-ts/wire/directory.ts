/** The routes and formats that a directory and its clients share. */

import { hex } from '@scure/base';
import { type Bytes, concat, readUint16, readUint32, withLength } from './bytes.js';

export const DIRECTORY_ROUTES = {
  publish: '/tor/hs/3/publish',
  commit: '/commitments/1/publish',
  layout: '/pir/1/layout',
  query: '/pir/1/query',
} as const;

/** The two things that can be published, by the number that stands for each in a message. */
export const PART_KINDS = ['descriptor', 'commitments'] as const;
export type PartKind = (typeof PART_KINDS)[number];

/** Not `Postern-*`, which a gate in front would remove. */
export const DIRECTORY_HEADERS = {
  refusal: 'directory-refusal',
  work: 'directory-work',
} as const;

export const BINARY = 'application/octet-stream';

/** A row has room for the largest descriptor, so that all sizes look alike. */
export const SEGMENTS = 12;
export const LAYOUT_BYTES = 20;
export const RESPONSE_BYTES = LAYOUT_BYTES + SEGMENTS * 8448;
const QUERY_KEYS_BYTES = 27_648;
const QUERY_BYTES_PER_ROW = 4;
/** The rows of a directory with the default capacity. */
export const USUAL_ROWS = 3072;
export const MAX_ROWS = 24_576;
export const TABLE_ROWS = [USUAL_ROWS, 6144, 12_288, MAX_ROWS];
export const MAX_QUERY_BYTES = QUERY_KEYS_BYTES + QUERY_BYTES_PER_ROW * MAX_ROWS;

/** Tor's limit on the text is 50,000, and saving it may have added CRLF and blank lines. */
export const MAX_DESCRIPTOR_FILE_BYTES = 100_000;
export const MAX_COMMITMENTS_BYTES = 1481;
/** What is left of a row beside its key, two lengths and the longest commitments. */
export const MAX_PACKED_BYTES = SEGMENTS * 2816 - 36 - MAX_COMMITMENTS_BYTES;

/** What a directory holds under one blinded key. A part that it lacks is empty. */
export interface DirectoryRecord {
  /** In packed form. */
  descriptor: Uint8Array;
  commitments: Uint8Array;
}

/** A layout ends with the number of rows. */
export function rowsOf(layout: Uint8Array): number {
  return readUint32(layout, LAYOUT_BYTES - 4);
}

/** The layout that a table has unless its keys collide in it. Its seed is all zeros. */
export function standardLayout(rows = USUAL_ROWS): Bytes {
  const layout = new Uint8Array(LAYOUT_BYTES);
  new DataView(layout.buffer).setUint32(LAYOUT_BYTES - 4, rows);
  return layout;
}

/** Where a query goes: one in a layout that the directory gave, or else in the standard one. */
export function queryRoute(layout?: Uint8Array): string {
  return `${DIRECTORY_ROUTES.query}?layout=${layout ? hex.encode(layout) : 'standard'}`;
}

/** The length of every query for a table. */
export function queryBytes(layout: Uint8Array): number {
  return QUERY_KEYS_BYTES + QUERY_BYTES_PER_ROW * rowsOf(layout);
}

export function encodeRecord({ descriptor, commitments }: DirectoryRecord): Bytes {
  return concat([withLength(descriptor), commitments]);
}

/** Never fails: each part is checked by its own signature. */
export function decodeRecord(bytes: Uint8Array): DirectoryRecord {
  const end = 2 + readUint16(bytes);
  return { descriptor: bytes.subarray(2, end), commitments: bytes.subarray(end) };
}
