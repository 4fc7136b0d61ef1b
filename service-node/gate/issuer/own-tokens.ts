/** Real tokens that a gate issues to itself without work, for rehearsals and benchmarks. */

import { randomBytes } from 'node:crypto';
import type { loadArithmetic } from '../../../sdk-ts/tokens/arithmetic.js';
import { createTokenRequest } from '../../../sdk-ts/tokens/token-request.js';
import { encodeResponse, parseRequest } from '../../../sdk-ts/wire/issuance.js';
import { RISTRETTO255 } from '../../../sdk-ts/wire/token.js';
import { MAX_BATCH } from '../../../sdk-ts/wire/work.js';
import type { Keyring } from './keyring.js';

interface Order {
  site: string;
  /** The site's live keys. */
  keys: ReturnType<Keyring['live']>;
  keyClass: string;
  count: number;
}

export function issueOwnTokens(
  arithmetic: Awaited<ReturnType<typeof loadArithmetic>>,
  { site, keys, keyClass, count }: Order,
): string[] {
  const key = keys.find((it) => it.issues && it.keyClass === keyClass && it.type === RISTRETTO255);
  if (key === undefined) throw new Error(`the gate has no ${keyClass} key`);
  const tokens: string[] = [];
  while (tokens.length < count) {
    const batch = Math.min(MAX_BATCH, count - tokens.length);
    const { body, complete } = createTokenRequest(arithmetic, site, key.publicKey, batch);
    const evaluated = key.secretKey.evaluate(parseRequest(body, 'batch').elements, randomBytes(32));
    tokens.push(...complete(encodeResponse(RISTRETTO255, evaluated, 'batch')));
  }
  return tokens;
}
