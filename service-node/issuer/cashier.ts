/** Takes work in payment for tokens, and remembers which work has been used. */

import { createHash } from 'node:crypto';
import { messageOf } from '../../sdk-ts/errors.js';
import { type Payment, parsePayment, type Quote } from '../../sdk-ts/wire/work.js';
import type { Policy } from '../policy/policy.js';
import { Refusal } from '../refusal.js';
import type { Outcome, Store } from '../store/store.js';
import { Quotes, type QuotesOptions } from './quotes.js';

interface CashierOptions extends QuotesOptions {
  store: Store;
  policy: Policy;
}

/** A repeat yields the same tokens, so it mints nothing; it lets a lost reply be fetched again. */
export const ANSWERS_PER_PAYMENT = 3;
const LEDGER_NAME = Buffer.from('work');
const LEDGER_SECONDS = 60;
const LEDGER_CAPACITY = 100_000;
const BUSY = new Refusal('gate-busy');

export class Cashier {
  readonly #options: CashierOptions;
  readonly #quotes: Quotes;

  constructor(options: CashierOptions) {
    this.#options = options;
    this.#quotes = new Quotes(options);
  }

  quote(): Quote {
    return this.#quotes.at(this.#options.policy.market.price);
  }

  /** Resolves to the price that was paid, if `header` pays for the `tokens` that `body` asks for. */
  async charge(
    header: string | undefined,
    body: Uint8Array,
    tokens: number,
  ): Promise<Refusal | number> {
    const { market, rations } = this.#options.policy;
    if (market.price === 0) return 0;
    if (header === undefined) return new Refusal('work-needed');
    let payment: Payment;
    try {
      payment = parsePayment(header);
    } catch (error) {
      return new Refusal('work-malformed', messageOf(error));
    }
    const flaw = await rations.proofs.spendOn(() => this.#quotes.check(payment, body, tokens));
    if (flaw) return flaw === 'turned-away' ? BUSY : flaw;

    const rationed = market.isPinned ? 0 : tokens;
    if (rationed > 0 && !(await market.sales.take(rationed, payment.price))) return BUSY;
    const outcome = await this.#record(payment, body);
    // Only new tokens are demand. Anything else could raise the price for nothing.
    if (outcome === 'recorded') market.noteSale(tokens, payment.price);
    else market.sales.refund(rationed);

    if (outcome === 'recorded' || outcome === 'repeated') return payment.price;
    if (outcome === 'limit-reached') return new Refusal('work-used');
    return new Refusal(outcome === 'ledger-full' ? 'gate-full' : 'store-failed');
  }

  #record(payment: Payment, body: Uint8Array): Promise<Outcome | undefined> {
    const expires = Math.ceil(payment.expires / LEDGER_SECONDS) * LEDGER_SECONDS;
    // Forgotten work mints nothing new, so a clock that is set back need not stop issuance.
    const ledger = { name: LEDGER_NAME, expires, capacity: LEDGER_CAPACITY, staysExpired: false };
    // Not by the proofs themselves, which could be shuffled to look new.
    const id = createHash('sha256').update(this.#quotes.seed(payment)).update(body).digest();
    return this.#options.store.record(ledger, id, ANSWERS_PER_PAYMENT).catch(() => undefined);
  }
}
