/** The frames in which a request and its response cross a session, one in each packet. */

import { type Bytes, concat, readUint16, readUint32, uint16, uint32 } from './bytes.js';
import { ADDRESS_BYTES } from './relay.js';

export const PIECE_BYTES = 935;
const SET_BYTES = 64;
export const MAX_RESPONSE_BYTES = PIECE_BYTES * SET_BYTES * 8;
export const MAX_REQUEST_BYTES = 160 * 1024;
/** How many of a session's requests may be under way. */
export const WINDOW = 4;

const TYPES = ['piece', 'poll', 'lacking', 'working', 'ready'] as const;
const HEAD_BYTES = 17;

export interface Frame {
  type: (typeof TYPES)[number];
  request: number;
  serial: number;
  edition: number;
  length: number;
  index: number;
  body: Uint8Array;
}

export function encodeFrame(frame: Pick<Frame, 'type' | 'request'> & Partial<Frame>): Bytes {
  const { type, request, serial = 0, edition = 0, length = 0, index = 0, body } = frame;
  return concat([
    Uint8Array.of(TYPES.indexOf(type) + 1),
    ...[uint32(serial), uint16(request), uint32(edition), uint32(length), uint16(index)],
    ...(body ? [body] : []),
  ]);
}

/** Takes a message with its padding. Undefined if it is no frame. */
export function decodeFrame(message: Uint8Array): Frame | undefined {
  const type = TYPES[(message[0] ?? 0) - 1];
  if (type === undefined || message.length !== HEAD_BYTES + PIECE_BYTES) return undefined;
  return {
    type,
    serial: readUint32(message, 1),
    request: readUint16(message, 5),
    edition: readUint32(message, 7),
    length: readUint32(message, 11),
    index: readUint16(message, 15),
    body: message.subarray(HEAD_BYTES),
  };
}

/** The numbers of the pieces that make up `length` bytes. */
export function indicesOf(length: number): number[] {
  return Array.from({ length: Math.ceil(length / PIECE_BYTES) }, (_, index) => index);
}

export function pieceOf(
  whole: Uint8Array,
  index: number,
): Pick<Frame, 'length' | 'index' | 'body'> {
  const body = whole.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES);
  return { length: whole.length, index, body };
}

export function encodeSet(indices: Iterable<number>): Bytes {
  const set = new Uint8Array(SET_BYTES);
  for (const index of indices) set[index >> 3] = (set[index >> 3] ?? 0) | (1 << (index & 7));
  return set;
}

export function setHas(set: Uint8Array, index: number): boolean {
  return ((set[index >> 3] ?? 0) & (1 << (index & 7))) !== 0;
}

export function readPoll({ body }: Frame): { address: Uint8Array; wanted: Uint8Array } {
  const wanted = body.subarray(ADDRESS_BYTES, ADDRESS_BYTES + SET_BYTES);
  return { address: body.subarray(0, ADDRESS_BYTES), wanted };
}

/** Gathers pieces in any order. It takes memory for what has come, not for what was announced. */
export class Pieces {
  readonly length: number;
  readonly #held = new Map<number, Uint8Array>();

  constructor(length: number) {
    this.length = length;
  }

  /** Whether it was new, and belongs here. */
  add({ length, index, body }: Frame): boolean {
    if (length !== this.length || index * PIECE_BYTES >= length) return false;
    if (this.#held.has(index)) return false;
    this.#held.set(index, body);
    return true;
  }

  held(): Iterable<number> {
    return this.#held.keys();
  }

  missing(): number[] {
    return indicesOf(this.length).filter((index) => !this.#held.has(index));
  }

  whole(): Bytes | undefined {
    if (this.#held.size * PIECE_BYTES < this.length) return undefined;
    const inOrder = [...this.#held].sort(([a], [b]) => a - b).map(([, piece]) => piece);
    return concat(inOrder).subarray(0, this.length);
  }
}
