/** Claims the grants that a site gives its members, as far as the tokens will be used. */

import { claimGrant, MEMBER_STOCK, needsMemberTokens } from '../../sdk-ts/client/member-tokens.js';
import { keepingAwake } from '../timers.js';
import { failureOf, isSuspicious } from './failures.js';
import { NOT_NEEDED } from './solver-scheduler.js';
import type { StockedSite } from './stocking.js';

const PAUSE_MS = { afterClaim: 60_000, afterFailure: 600_000 };

export class Membership {
  readonly #site: StockedSite;
  readonly #retired: AbortSignal;
  #isClaiming = false;

  constructor(site: StockedSite, retired: AbortSignal) {
    this.#site = site;
    this.#retired = retired;
  }

  /** A site may put a grant on every response. `challenge` is the same response's, if it has one. */
  async offer(origin: string, grant: string, challenge: string | undefined): Promise<void> {
    const site = this.#site;
    const isPaused = Date.now() < (site.record.noClaimsUntil ?? 0);
    if (site.isStopped || this.#isClaiming || isPaused) return;
    this.#isClaiming = true;
    try {
      const client = await site.accept(origin, challenge);
      if (!needsMemberTokens(await site.wallet.holdings(), site.record.keys)) return;
      const options = { wanted: MEMBER_STOCK.batch, signal: this.#retired };
      await keepingAwake(() => claimGrant(client, grant, options));
      site.update({ noClaimsUntil: Date.now() + PAUSE_MS.afterClaim });
    } catch (error) {
      if (error === NOT_NEEDED || this.#retired.aborted) return;
      const failure = failureOf(error);
      // Other failures are not reported, since work still gets the visitor in.
      if (isSuspicious(failure)) site.fail(failure);
      site.update({ noClaimsUntil: Date.now() + PAUSE_MS.afterFailure });
    } finally {
      this.#isClaiming = false;
    }
  }
}
