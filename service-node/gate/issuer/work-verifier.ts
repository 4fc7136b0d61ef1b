/** Takes work in payment for tokens, and remembers which work has been used. */

import { messageOf } from '../../../sdk-ts/errors.js';
import type { Payment, Quote } from '../../../sdk-ts/wire/work.js';
import { sha256 } from '../../common/hash.js';
import { parsePayment, Quotes, type QuotesOptions } from '../../common/quotes.js';
import type { Secret } from '../../common/secret.js';
import type { Policy } from '../policy/policy.js';
import { Refusal } from '../refusal.js';
import type { SiteClocks } from '../site-clocks.js';
import { briefLedger, type Outcome, type Store } from '../store/store.js';
import type { SiteNames } from './site-names.js';

interface WorkVerifierOptions extends Omit<QuotesOptions, 'clock'> {
  store: Store;
  policy: Policy;
  clocks: SiteClocks;
  names: SiteNames;
}

/** A repeat yields the same tokens, so it mints nothing; it lets a lost reply be fetched again. */
export const ANSWERS_PER_PAYMENT = 3;
const LEDGER_CAPACITY = 100_000;
const BUSY = new Refusal('gate-busy');

export class WorkVerifier {
  readonly #options: WorkVerifierOptions;

  constructor(options: WorkVerifierOptions) {
    this.#options = options;
  }

  quote(site: string): Quote {
    return this.#quotesFor(site).at(this.#options.policy.market.price);
  }

  /** Resolves to the price that was paid, if `header` pays for the `tokens` that `body` asks for. */
  async charge(
    site: string,
    header: string | undefined,
    body: Uint8Array,
    tokens: number,
  ): Promise<Refusal | number> {
    const { market, limiters } = this.#options.policy;
    if (market.price === 0) return 0;
    if (header === undefined) return new Refusal('work-needed');
    let payment: Payment;
    try {
      payment = parsePayment(header);
    } catch (error) {
      return new Refusal('work-malformed', messageOf(error));
    }
    const quotes = this.#quotesFor(site);
    const flaw = await limiters.proofs.spendOn(() => quotes.check(payment, body, tokens));
    if (flaw) return flaw === 'turned-away' ? BUSY : new Refusal(flaw.code, flaw.detail);

    const limited = market.isPinned ? 0 : tokens;
    if (limited > 0 && !(await market.sales.take(limited, payment.price))) return BUSY;
    const outcome = await this.#record(quotes.seed(payment), payment, body);
    // Only new tokens are demand. Anything else could raise the price for nothing.
    if (outcome === 'recorded') market.noteSale(tokens, payment.price);
    else market.sales.refund(limited);

    if (outcome === 'recorded' || outcome === 'repeated') return payment.price;
    if (outcome === 'limit-reached') return new Refusal('work-used');
    return new Refusal(outcome === 'ledger-full' ? 'gate-full' : 'store-failed');
  }

  /** Each name has its own clock and seeds, since equal quotes would link two names. */
  #quotesFor(site: string): Quotes {
    const { secret, equix, clocks, names } = this.#options;
    const label = names.labelOf(site);
    const derive: Secret['derive'] = (...context) =>
      label === undefined ? secret.derive(...context) : secret.derive(...context, label);
    return new Quotes({ secret: { derive }, equix, clock: clocks(site).now });
  }

  #record(seed: Uint8Array, payment: Payment, body: Uint8Array): Promise<Outcome | undefined> {
    // Forgotten work mints nothing new, so a clock that is set back need not stop issuance.
    const ledger = briefLedger('work', payment.expires, LEDGER_CAPACITY);
    // Not by the proofs themselves, which could be shuffled to look new.
    const id = sha256(seed, body);
    return this.#options.store.record(ledger, id, ANSWERS_PER_PAYMENT).catch(() => undefined);
  }
}
