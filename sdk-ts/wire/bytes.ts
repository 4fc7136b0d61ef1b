import { concatBytes } from '@noble/hashes/utils.js';
import { base64url, base64urlnopad } from '@scure/base';
import { malformed } from '../errors.js';

export { randomBytes, utf8ToBytes as utf8 } from '@noble/hashes/utils.js';

export type Bytes = Uint8Array<ArrayBuffer>;

/** With padding, as Privacy Pass requires. */
export function toBase64url(bytes: Uint8Array): string {
  return base64url.encode(bytes);
}

/** Reads the padded and the unpadded form. `field` names the value in the error. */
export function fromBase64url(text: string, field: string): Bytes {
  try {
    return (text.endsWith('=') ? base64url : base64urlnopad).decode(text) as Bytes;
  } catch {
    throw malformed(`${field} is not base64url`);
  }
}

export function fromUtf8(bytes: Uint8Array | ArrayBuffer): string {
  return new TextDecoder().decode(bytes);
}

export function concat(parts: readonly Uint8Array[]): Bytes {
  return concatBytes(...parts);
}

/** Cuts `bytes` into views of `size` bytes each. */
export function split(bytes: Uint8Array, size: number): Uint8Array[] {
  return Array.from({ length: bytes.length / size }, (_, index) =>
    bytes.subarray(index * size, (index + 1) * size),
  );
}

/** Not constant time: for public values only. */
export function equalPublic(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, index) => byte === b[index]);
}

export function uint16(value: number): Bytes {
  return Uint8Array.of(value >> 8, value);
}

export function uint32(value: number): Bytes {
  return concat([uint16(value >>> 16), uint16(value & 0xffff)]);
}

export function uint48(value: number): Bytes {
  return concat([value / 2 ** 32, value / 2 ** 16, value].map((part) => uint16(Math.floor(part))));
}

/** Prefixes `bytes` with their length, in two bytes. */
export function withLength(bytes: Uint8Array): Bytes {
  return concat([uint16(bytes.length), bytes]);
}

/** Undoes `withLength`. Trailing bytes are ignored, and a short value is returned as it is. */
export function afterLength(bytes: Uint8Array): Uint8Array {
  return bytes.subarray(2, 2 + readUint16(bytes));
}

/** Bytes past the end count as zero, so callers check lengths. */
export function readUint16(bytes: Uint8Array, offset = 0): number {
  return ((bytes[offset] ?? 0) << 8) | (bytes[offset + 1] ?? 0);
}

export function readUint32(bytes: Uint8Array, offset = 0): number {
  return readUint16(bytes, offset) * 65_536 + readUint16(bytes, offset + 2);
}

export function readUint48(bytes: Uint8Array, offset: number): number {
  return [0, 2, 4].reduce((sum, at) => sum * 2 ** 16 + readUint16(bytes, offset + at), 0);
}
