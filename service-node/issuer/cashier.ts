/** Quotes prices, and checks the work that pays them. */

import { createHash } from 'node:crypto';
import type { Equix } from '../../sdk-ts/equix/module.js';
import { messageOf } from '../../sdk-ts/errors.js';
import { QUOTE_SECONDS } from '../../sdk-ts/wire/quote-life.js';
import {
  MAX_BATCH,
  type Payment,
  parsePayment,
  type Quote,
  type Terms,
  taskFor,
} from '../../sdk-ts/wire/work.js';
import type { Clock } from '../clock.js';
import { Refusal } from '../refusal.js';
import type { Store } from '../store/store.js';
import type { Secret } from './secret.js';

export interface CashierOptions {
  secret: Secret;
  store: Store;
  equix: Equix;
  clock: Clock;
  price: number;
}

/** A repeat yields the same tokens, so it mints nothing; it lets a lost reply be fetched again. */
const ANSWERS_PER_PAYMENT = 3;
const LEDGER_NAME = Buffer.from('work');
const LEDGER_SECONDS = 60;
const LEDGER_CAPACITY = 100_000;

export class Cashier {
  readonly #options: CashierOptions;

  constructor(options: CashierOptions) {
    this.#options = options;
  }

  quote(): Quote {
    const terms = { price: this.#options.price, expires: this.#options.clock() + QUOTE_SECONDS };
    return { ...terms, seed: this.#seed(terms), maxBatch: MAX_BATCH };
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
    return this.#check(payment, body, tokens) ?? this.#record(payment, body);
  }

  /** Terms that we never quoted give a seed that the sender cannot have worked on. */
  #seed({ price, expires }: Terms): Uint8Array {
    return this.#options.secret.derive('quote', price, expires);
  }

  #check(payment: Payment, body: Uint8Array, tokens: number): Refusal | undefined {
    const { equix, clock } = this.#options;
    if (payment.expires <= clock()) return new Refusal('quote-expired');
    // No proofs are owed at this price, so the seed would never come into it.
    if (payment.price === 0) return new Refusal('work-invalid', 'tokens are not free');

    const task = taskFor({ price: payment.price, seed: this.#seed(payment) }, body, tokens);
    if (payment.proofs.length !== task.proofs) {
      return new Refusal('work-invalid', `it takes ${task.proofs} proofs`);
    }
    const distinct = new Set(payment.proofs.map((proof) => Buffer.from(proof).toString('hex')));
    if (distinct.size !== task.proofs) return new Refusal('work-invalid', 'a proof is repeated');

    for (const proof of payment.proofs) {
      const verdict = equix.verifyProof(task.prefix, task.effort, proof);
      if (verdict === equix.Verdict.Ok) continue;
      const flaw = verdict === equix.Verdict.Effort ? 'shows too little effort' : 'is no solution';
      return new Refusal('work-invalid', `a proof ${flaw}`);
    }
    return undefined;
  }

  async #record(payment: Payment, body: Uint8Array): Promise<Refusal | undefined> {
    const expires = Math.ceil(payment.expires / LEDGER_SECONDS) * LEDGER_SECONDS;
    // Forgotten work mints nothing new, so a clock that is set back need not stop issuance.
    const ledger = { name: LEDGER_NAME, expires, capacity: LEDGER_CAPACITY, staysExpired: false };
    // Not by the proofs themselves, which could be shuffled to look new.
    const id = createHash('sha256').update(this.#seed(payment)).update(body).digest();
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
