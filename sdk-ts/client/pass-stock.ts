/** Adds stored tokens to a pass that needs more than one. */

import { MAX_TOP_UPS, type Wallet } from '../wallet/wallet.js';
import { HEADERS } from '../wire/names.js';
import { leavesTokenUnspent } from './busy.js';
import { needIn, type PassRoute } from './pass-route.js';
import type { PassWorkOptions } from './pass-work.js';

/**
 * Spends only under the keys that the wallet witnessed last. The pass now lacks `lacking` tokens.
 * Resolves to how many are left for work to make up.
 */
export async function stockIntoPass(
  route: PassRoute,
  wallet: Wallet,
  lacking: number,
  { signal, leaving = 0 }: Pick<PassWorkOptions, 'signal' | 'leaving'>,
): Promise<number> {
  let left = lacking;
  for (let spent = 0; left > leaving && spent < MAX_TOP_UPS; spent++) {
    if (spent === 1 && (await route.isLost(signal))) return 0;
    signal?.throwIfAborted();
    const token = await wallet.takeForTopUp(wallet.named ?? []);
    if (token === undefined) break;
    const reply = await route.pay({ headers: { [HEADERS.token]: token } }, signal);
    if (leavesTokenUnspent(reply.headers.get(HEADERS.refusal))) {
      await wallet.restore(token, 'topUps');
    }
    if (reply.status !== 204) break;
    left = needIn(reply) ?? 0;
  }
  return left;
}
