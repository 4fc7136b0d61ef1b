/** Issuance messages: single (RFC 9578, section 5) and amortized (the batched-tokens draft). */

import { malformed } from '../errors.js';
import { type Bytes, concat, readUint16, uint16 } from './bytes.js';
import { isTokenType, SIZES, type TokenType } from './token.js';

export type Framing = 'single' | 'batch';

export interface IssuanceRequest {
  type: TokenType;
  truncatedKeyId: number;
  /** The blinded elements, end to end. */
  elements: Uint8Array;
}

export function encodeRequest(request: IssuanceRequest, framing: Framing): Bytes {
  const { type, truncatedKeyId, elements } = request;
  const prefix = lengthPrefix(elements.length, framing);
  return concat([uint16(type), Uint8Array.of(truncatedKeyId), prefix, elements]);
}

export function parseRequest(bytes: Uint8Array, framing: Framing): IssuanceRequest {
  const [type, truncatedKeyId] = [readUint16(bytes), bytes[2]];
  if (truncatedKeyId === undefined) throw malformed('the issuance request is cut short');
  if (!isTokenType(type)) throw malformed(`the issuance request is for unknown type ${type}`);
  const elements = stripPrefix(bytes.subarray(3), 0, framing);
  const count = elements.length / SIZES[type].element;
  if (framing === 'single' ? count !== 1 : !Number.isInteger(count) || count === 0) {
    throw malformed('the issuance request does not hold the right number of bytes');
  }
  return { type, truncatedKeyId, elements };
}

/** An `evaluation` is the evaluated elements and then their proof. */
export function encodeResponse(type: TokenType, evaluation: Uint8Array, framing: Framing): Bytes {
  return concat([lengthPrefix(evaluation.length - SIZES[type].proof, framing), evaluation]);
}

export function parseResponse(type: TokenType, bytes: Uint8Array, framing: Framing): Uint8Array {
  return stripPrefix(bytes, SIZES[type].proof, framing);
}

/** A variable-length integer (RFC 9000, section 16) in its shortest form. */
function lengthPrefix(length: number, framing: Framing): Uint8Array {
  if (framing === 'single') return new Uint8Array();
  if (length < 0x40) return Uint8Array.of(length);
  if (length < 0x4000) return uint16(0x4000 | length);
  return concat([uint16(0x8000 | (length >> 16)), uint16(length)]);
}

/** Requires the very prefix that we would write for what follows, less `trailing` bytes. */
function stripPrefix(bytes: Uint8Array, trailing: number, framing: Framing): Uint8Array {
  if (framing === 'single') return bytes;
  const size = 1 << ((bytes[0] ?? 0) >> 6);
  const length = bytes.length - size - trailing;
  const expected = lengthPrefix(length, framing);
  if (length < 0 || expected.length !== size || expected.some((byte, at) => byte !== bytes[at])) {
    throw malformed('the length of the batch is wrong or not in its shortest form');
  }
  return bytes.subarray(size);
}
