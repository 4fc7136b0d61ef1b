import { randomBytes } from 'node:crypto';
import { loadArithmetic } from '../../sdk-ts/tokens/arithmetic.js';
import { createTokenRequest, type TokenRequest } from '../../sdk-ts/tokens/token-request.js';
import { encodeResponse, parseRequest } from '../../sdk-ts/wire/issuance.js';
import { MAX_BATCH } from '../../sdk-ts/wire/work.js';
import { openCore } from '../../service-node/gate/core.js';
import { SITE_NAME } from './requests.js';

export interface Mint {
  order(count: number, keyClass?: string): TokenRequest;
  tokens(count: number, keyClass?: string): string[];
}

/** Real tokens, issued with the secret in `data` and the rotations in its store. Paying for 10,000 would take hours. */
export async function openMint(data: string, site = SITE_NAME, store?: string): Promise<Mint> {
  const [core, blind] = await Promise.all([
    openCore({ data, store }, console.error),
    loadArithmetic(),
  ]);
  const keys = core.issuer.keyring.live(site);
  await core.close();

  const keyOf = (keyClass: string): (typeof keys)[number] => {
    const key = keys.find((it) => it.keyClass === keyClass && it.issues);
    if (key === undefined) throw new Error(`the gate has no ${keyClass} key`);
    return key;
  };
  const order: Mint['order'] = (count, keyClass = 'work') =>
    createTokenRequest(blind, site, keyOf(keyClass).publicKey, count);

  return {
    order,
    tokens(count, keyClass = 'work') {
      const tokens: string[] = [];
      while (tokens.length < count) {
        const { body, complete } = order(Math.min(MAX_BATCH, count - tokens.length), keyClass);
        const { type, elements } = parseRequest(body, 'batch');
        const evaluated = keyOf(keyClass).secretKey.evaluate(elements, randomBytes(32));
        tokens.push(...complete(encodeResponse(type, evaluated, 'batch')));
      }
      return tokens;
    },
  };
}

/** Gives a token, or undefined once it is empty. */
export type Purse = () => string | undefined;

export function purseOf(mint: Mint, count: number, keyClass = 'work'): Purse {
  let left = count;
  return () => (left-- > 0 ? mint.tokens(1, keyClass)[0] : undefined);
}
