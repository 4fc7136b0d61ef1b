/**
 * A token as it travels in an introduction, where there is no room for what the gate knows anyway:
 *
 *     token type (2), truncated key id (1), nonce (32), authenticator (64, or 48 for type 1)
 *
 * The gate restores the challenge's digest and the key's id, so the authenticator covers as much as ever.
 */

import { malformed } from '../errors.js';
import { type Bytes, concat, readUint16, uint16 } from './bytes.js';
import { siteChallenge } from './challenge.js';
import {
  isTokenType,
  NONCE_BYTES,
  parseToken,
  SIZES,
  type Token,
  type TokenType,
  tokenInput,
  truncateKeyId,
} from './token.js';

const NONCE_AT = 3;
const AUTHENTICATOR_AT = NONCE_AT + NONCE_BYTES;

export interface CompactToken {
  type: TokenType;
  truncatedKeyId: number;
  nonce: Uint8Array;
  authenticator: Uint8Array;
}

export function compactToken({ type, keyId, nonce, authenticator }: Token): Bytes {
  return concat([uint16(type), Uint8Array.of(truncateKeyId(keyId)), nonce, authenticator]);
}

export function parseCompactToken(bytes: Uint8Array): CompactToken {
  const type = readUint16(bytes);
  if (!isTokenType(type)) throw malformed(`the token is of unknown type ${type}`);
  const length = AUTHENTICATOR_AT + SIZES[type].authenticator;
  if (bytes.length !== length) {
    throw malformed(`the compact token has ${bytes.length} bytes, not ${length}`);
  }
  return {
    type,
    truncatedKeyId: bytes[NONCE_AT - 1] ?? 0,
    nonce: bytes.subarray(NONCE_AT, AUTHENTICATOR_AT),
    authenticator: bytes.subarray(AUTHENTICATOR_AT),
  };
}

export function expandToken(compact: CompactToken, site: string, keyId: Uint8Array): Token {
  const input = tokenInput(siteChallenge(compact.type, site), compact.nonce, keyId);
  return parseToken(concat([input, compact.authenticator]));
}
