/** The token (RFC 9577, section 2.2) and the two types of it that Postern knows. */

import { sha256 } from '@noble/hashes/sha2.js';
import { malformed } from '../errors.js';
import { parseAuthHeader } from './auth-header.js';
import { type Bytes, concat, readUint16, uint16 } from './bytes.js';
import { HEADERS, NO_TOKEN } from './names.js';

export const P384 = 0x0001;
/** The number that the batched-tokens draft suggests; IANA has not assigned it yet. */
export const RISTRETTO255 = 0x0005;

export type TokenType = typeof P384 | typeof RISTRETTO255;

export const SIZES = {
  [P384]: { element: 49, proof: 96, authenticator: 48 },
  [RISTRETTO255]: { element: 32, proof: 64, authenticator: 64 },
} as const;

export const NONCE_BYTES = 32;
const INPUT_BYTES = 98;

export interface Token {
  type: TokenType;
  nonce: Uint8Array;
  challengeDigest: Uint8Array;
  keyId: Uint8Array;
  /** The fields above as they travel, which is what the authenticator covers. */
  input: Uint8Array;
  authenticator: Uint8Array;
}

export function isTokenType(value: number): value is TokenType {
  return value === P384 || value === RISTRETTO255;
}

export function keyIdOf(publicKey: Uint8Array): Uint8Array {
  return sha256(publicKey);
}

/** What an issuance request names its key by: the last byte of the id. */
export function truncateKeyId(keyId: Uint8Array): number {
  return keyId.at(-1) ?? 0;
}

export function tokenInput(challenge: Uint8Array, nonce: Uint8Array, keyId: Uint8Array): Bytes {
  return concat([uint16(readUint16(challenge)), nonce, sha256(challenge), keyId]);
}

export function parseToken(bytes: Uint8Array): Token {
  const type = readUint16(bytes);
  if (!isTokenType(type)) throw malformed(`the token is of unknown type ${type}`);
  const length = INPUT_BYTES + SIZES[type].authenticator;
  if (bytes.length !== length) {
    throw malformed(`the token has ${bytes.length} bytes, not ${length}`);
  }
  return {
    type,
    nonce: bytes.subarray(2, 34),
    challengeDigest: bytes.subarray(34, 66),
    keyId: bytes.subarray(66, INPUT_BYTES),
    input: bytes.subarray(0, INPUT_BYTES),
    authenticator: bytes.subarray(INPUT_BYTES),
  };
}

export function formatAuthorization(token: string): string {
  return `PrivateToken token="${token}"`;
}

/** A token goes in `Authorization` unless the request needs that header for something else. */
export function tokenHeader(token: string, authorizationTaken: boolean): [string, string] {
  if (authorizationTaken) return [HEADERS.token, token];
  return ['authorization', formatAuthorization(token)];
}

export function isTokenAuthorization(header: string): boolean {
  return /^PrivateToken(\s|$)/i.test(header);
}

/** The token in an `Authorization` header, still in base64url; empty if there is none. */
export function parseAuthorization(header: string): string {
  return parseAuthHeader(header)[0]?.parameters.get('token') ?? '';
}

export function carriesToken(headers: Headers): boolean {
  if ((headers.get(HEADERS.token) ?? NO_TOKEN) !== NO_TOKEN) return true;
  return isTokenAuthorization(headers.get('authorization') ?? '');
}
