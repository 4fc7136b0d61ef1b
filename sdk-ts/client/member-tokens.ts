/** Turns a site's grant into member tokens. */

import { loadArithmetic } from '../tokens/arithmetic.js';
import { createTokenRequest } from '../tokens/token-request.js';
import { countOf, type Holding } from '../wallet/wallet.js';
import { parseGrant } from '../wire/grant.js';
import { HEADERS } from '../wire/names.js';
import { type Gate, obtain } from './issuance.js';

export interface ClaimOptions {
  signal?: AbortSignal | undefined;
  /** The most tokens to take. */
  wanted?: number;
}

/** A fixed list, as for work. A grant pays for one batch, and the usual one is for ten. */
const BATCH_SIZES = [32, 16, 10, 4];

/** Limits on automatic claims. `most` also counts tokens under keys that are no longer named. */
export const MEMBER_STOCK = { low: 4, batch: 16, most: 128 };
const FRESH_SECONDS = 6 * 3600;

/** Puts in the wallet the largest batch that the grant covers. */
export async function claimGrant(gate: Gate, grant: string, options: ClaimOptions): Promise<void> {
  const { signal, wanted = Infinity } = options;
  const limit = Math.min(parseGrant(grant).tokens, wanted);
  const count = BATCH_SIZES.find((size) => size <= limit) ?? 1;
  const purse = await obtain(gate, { signal }, async (issuer) => {
    const [issuing, blind] = await Promise.all([issuer.readKey('member'), loadArithmetic()]);
    await issuer.askGuard(issuing.key);
    const request = createTokenRequest(blind, gate.site, issuing.key.publicKey, count);
    return issuer.submit(issuing, request, { [HEADERS.grant]: grant });
  });
  await gate.wallet.add(purse);
}

/** Whether a grant is worth claiming. `named` holds the keys that the site named last, if known. */
export function needsMemberTokens(
  holdings: readonly Holding[],
  named: readonly string[] | undefined,
): boolean {
  const held = holdings.filter(({ keyClass }) => keyClass === 'member');
  const usable = held.filter(
    ({ key, notAfter }) =>
      (named?.includes(key) ?? true) && notAfter > Date.now() / 1000 + FRESH_SECONDS,
  );
  return countOf(usable) < MEMBER_STOCK.low && countOf(held) < MEMBER_STOCK.most;
}
