import { loadArithmetic } from '../../sdk-ts/tokens/arithmetic.js';
import { createTokenRequest, type TokenRequest } from '../../sdk-ts/tokens/token-request.js';
import { openCore } from '../../service-node/gate/core.js';
import { issueOwnTokens } from '../../service-node/gate/issuer/own-tokens.js';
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
    tokens: (count, keyClass = 'work') => issueOwnTokens(blind, { site, keys, keyClass, count }),
  };
}

/** Gives a token, or undefined once it is empty. */
export type Purse = () => string | undefined;

export function purseOf(mint: Mint, count: number, keyClass = 'work'): Purse {
  let left = count;
  return () => (left-- > 0 ? mint.tokens(1, keyClass)[0] : undefined);
}
