/** Takes work in payment for tokens, and remembers which work has been used. */

import { parsePayment } from '../../../sdk-ts/wire/parse-payment.js';
import type { Quote } from '../../../sdk-ts/wire/work.js';
import { sha256 } from '../../common/hash.js';
import { Quotes, type QuotesOptions } from '../../common/quotes.js';
import type { Secret } from '../../common/secret.js';
import type { Policy } from '../policy/policy.js';
import { parseOrRefuse, Refusal, type RefusalCode } from '../refusal.js';
import type { SiteClocks } from '../site-clocks.js';
import { briefLedger, type Outcome, type Store } from '../store/store.js';
import type { SiteNames } from './site-names.js';

interface WorkVerifierOptions extends Omit<QuotesOptions, 'clock'> {
  store: Store;
  policy: Policy;
  clocks: SiteClocks;
  names: SiteNames;
}

/** A client may repeat a request whose reply was lost. It gets the same tokens, and no new ones. */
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
    const { policy, store } = this.#options;
    const { market, limiters } = policy;
    if (market.price === 0) return 0;
    if (header === undefined) return new Refusal('work-needed');
    const payment = parseOrRefuse('work-malformed', () => parsePayment(header));
    if (payment instanceof Refusal) return payment;
    const quotes = this.#quotesFor(site);
    const flaw = await limiters.proofs.spendOn(() => quotes.check(payment, body, tokens));
    if (flaw) return flaw === 'turned-away' ? BUSY : new Refusal(flaw.code, flaw.detail);

    const limited = market.isPinned ? 0 : tokens;
    if (limited > 0 && !(await market.sales.take(limited, payment.price))) return BUSY;
    // Forgotten work mints nothing new, so a clock that is set back need not stop issuance.
    const ledger = briefLedger('work', payment.expires, LEDGER_CAPACITY);
    // The id leaves out the proofs, which could be shuffled to look new.
    const id = sha256(quotes.seed(payment), body);
    const outcome = await store.record(ledger, id, ANSWERS_PER_PAYMENT).catch(() => undefined);
    // Only new tokens are demand. Anything else could raise the price for nothing.
    if (outcome === 'recorded') market.noteSale(tokens, payment.price);
    else market.sales.refund(limited);
    return refusalFor(outcome, 'work-used') ?? payment.price;
  }

  /** Each name has its own clock and seeds, since equal quotes would link two names. */
  #quotesFor(site: string): Quotes {
    const { secret, equix, clocks, names } = this.#options;
    const label = names.labelOf(site);
    const derive: Secret['derive'] = (...context) =>
      label === undefined ? secret.derive(...context) : secret.derive(...context, label);
    return new Quotes({ secret: { derive }, equix, clock: clocks(site).now });
  }
}

/** Undefined if the store has recorded the payment. No outcome means that the store failed. */
export function refusalFor(
  outcome: Outcome | undefined,
  atLimit: RefusalCode,
): Refusal | undefined {
  if (outcome === 'recorded' || outcome === 'repeated') return undefined;
  if (outcome === 'limit-reached') return new Refusal(atLimit);
  return new Refusal(outcome === 'ledger-full' ? 'gate-full' : 'store-failed');
}
