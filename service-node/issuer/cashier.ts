/** Takes work in payment for tokens, and remembers which work has been used. */

import { createHash } from 'node:crypto';
import { messageOf } from '../../sdk-ts/errors.js';
import { type Payment, parsePayment, type Quote } from '../../sdk-ts/wire/work.js';
import { Refusal } from '../refusal.js';
import type { Store } from '../store/store.js';
import { Quotes, type QuotesOptions } from './quotes.js';

export interface CashierOptions extends QuotesOptions {
  store: Store;
  price: number;
}

/** A repeat yields the same tokens, so it mints nothing; it lets a lost reply be fetched again. */
const ANSWERS_PER_PAYMENT = 3;
const LEDGER_NAME = Buffer.from('work');
const LEDGER_SECONDS = 60;
const LEDGER_CAPACITY = 100_000;

export class Cashier {
  readonly #options: CashierOptions;
  readonly #quotes: Quotes;

  constructor(options: CashierOptions) {
    this.#options = options;
    this.#quotes = new Quotes(options);
  }

  quote(): Quote {
    return this.#quotes.at(this.#options.price);
  }

  /** Resolves to nothing if `header` pays for the `tokens` that `body` asks for. */
  async charge(
    header: string | undefined,
    body: Uint8Array,
    tokens: number,
  ): Promise<Refusal | undefined> {
    if (this.#options.price === 0) return undefined;
    if (header === undefined) return new Refusal('work-needed');
    let payment: Payment;
    try {
      payment = parsePayment(header);
    } catch (error) {
      return new Refusal('work-malformed', messageOf(error));
    }
    return this.#quotes.check(payment, body, tokens) ?? this.#record(payment, body);
  }

  async #record(payment: Payment, body: Uint8Array): Promise<Refusal | undefined> {
    const expires = Math.ceil(payment.expires / LEDGER_SECONDS) * LEDGER_SECONDS;
    // Forgotten work mints nothing new, so a clock that is set back need not stop issuance.
    const ledger = { name: LEDGER_NAME, expires, capacity: LEDGER_CAPACITY, staysExpired: false };
    // Not by the proofs themselves, which could be shuffled to look new.
    const id = createHash('sha256').update(this.#quotes.seed(payment)).update(body).digest();
    switch (await this.#options.store.record(ledger, id, ANSWERS_PER_PAYMENT).catch(() => {})) {
      case 'recorded':
        return undefined;
      case 'limit-reached':
        return new Refusal('work-used');
      case 'ledger-full':
        return new Refusal('gate-full');
      default:
        return new Refusal('store-failed');
    }
  }
}
