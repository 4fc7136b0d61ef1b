/** Claims the grants that a client's responses carry, and those that its user hands in. */

import { lru } from 'tiny-lru';
import { resolvesWithin, untilAborted } from '../common/async.js';
import { invalid } from '../errors.js';
import { offersTokens } from '../wire/challenge.js';
import { HEADERS } from '../wire/names.js';
import type { ClientFactory } from './client-factory.js';
import { type ClaimOptions, claimGrant, MEMBER_STOCK, needsMemberTokens } from './member-tokens.js';

const PAUSE_AFTER_FAILURE_MS = 600_000;
/** The longest that a response is held back for its claim, which then goes on without it. */
const MAX_HOLD_MS = 30_000;
const MAX_REMEMBERED = 16;

export class GrantClaimer {
  readonly #clients: ClientFactory;
  /** So that claiming a grant again, which `fetch` may have claimed, is no error. */
  readonly #claimed = lru<Promise<void>>(MAX_REMEMBERED);
  #isClaiming = false;
  #pausedUntil = 0;

  constructor(clients: ClientFactory) {
    this.#clients = clients;
  }

  claim(grant: string, options: ClaimOptions): Promise<void> {
    if (typeof grant !== 'string') {
      throw invalid('the grant must be the text of a Postern-Grant header');
    }
    let claim = this.#claimed.get(grant);
    if (claim === undefined) {
      // On a circuit of its own, or the site would know whom it is showing its keys to.
      claim = claimGrant(this.#clients.connect(), grant, options);
      claim.catch(() => this.#claimed.delete(grant));
      this.#claimed.set(grant, claim);
    }
    return untilAborted(claim, options.signal);
  }

  /** Claims a response's grant if the wallet is low. The response is good whatever comes of it. */
  async offer({ headers }: Response, signal?: AbortSignal): Promise<void> {
    const grant = headers.get(HEADERS.grant);
    if (grant === null || this.#isClaiming || Date.now() < this.#pausedUntil) return;
    const challenge = headers.get('www-authenticate') ?? '';
    await resolvesWithin(this.#claimIfLow(grant, challenge, signal), MAX_HOLD_MS);
  }

  async #claimIfLow(grant: string, challenge: string, signal?: AbortSignal): Promise<void> {
    this.#isClaiming = true;
    try {
      const { client } = this.#clients;
      if (offersTokens(challenge)) await untilAborted(client.acceptChallenge(challenge), signal);
      if (needsMemberTokens(await client.wallet.holdings(), client.wallet.named)) {
        await this.claim(grant, { signal, wanted: MEMBER_STOCK.batch });
      }
    } catch {
      signal?.throwIfAborted();
      this.#pausedUntil = Date.now() + PAUSE_AFTER_FAILURE_MS;
    } finally {
      this.#isClaiming = false;
    }
  }
}
