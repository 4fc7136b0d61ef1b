/** Quotes prices and checks the work that pays them, remembering nothing. */

import { hex } from '@scure/base';
import type { Equix } from '../../sdk-ts/equix/verifier.js';
import {
  MAX_BATCH,
  type Payment,
  QUOTE_SECONDS,
  type Quote,
  type QuotedPrice,
  taskFor,
} from '../../sdk-ts/wire/work.js';
import type { Clock } from './clock.js';
import type { Secret } from './secret.js';

export interface QuotesOptions {
  secret: Pick<Secret, 'derive'>;
  equix: Equix;
  clock: Clock;
}

export interface PaymentFlaw {
  code: 'quote-expired' | 'work-invalid';
  detail?: string;
}

const invalidWork = (detail: string): PaymentFlaw => ({ code: 'work-invalid', detail });

export class Quotes {
  readonly #options: QuotesOptions;

  constructor(options: QuotesOptions) {
    this.#options = options;
  }

  at(price: number): Quote {
    const quoted = { price, expires: this.#options.clock() + QUOTE_SECONDS };
    return { ...quoted, seed: this.seed(quoted), maxBatch: MAX_BATCH };
  }

  /** A price and expiry that we never quoted give a seed that the sender cannot know. */
  seed({ price, expires }: QuotedPrice): Uint8Array {
    return this.#options.secret.derive('quote', price, expires);
  }

  check(payment: Payment, body: Uint8Array, tokens: number): PaymentFlaw | undefined {
    const { equix, clock } = this.#options;
    if (payment.expires <= clock()) return { code: 'quote-expired' };
    // No proofs are owed at this price, so the seed would never come into it.
    if (payment.price === 0) return invalidWork('tokens are not free');

    const task = taskFor({ price: payment.price, seed: this.seed(payment) }, body, tokens);
    if (payment.proofs.length !== task.proofs) {
      return invalidWork(`it takes ${task.proofs} proofs`);
    }
    const distinct = new Set(payment.proofs.map((proof) => hex.encode(proof)));
    if (distinct.size !== task.proofs) return invalidWork('a proof is repeated');

    for (const proof of payment.proofs) {
      const verdict = equix.verifyProof(task.prefix, task.effort, proof);
      if (verdict === equix.Verdict.Ok) continue;
      const flaw = verdict === equix.Verdict.Effort ? 'shows too little effort' : 'is no solution';
      return invalidWork(`a proof ${flaw}`);
    }
    return undefined;
  }
}
