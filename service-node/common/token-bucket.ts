export interface Rate {
  perSecond: number;
  /** The most that can be saved up. */
  burst: number;
}

/** A token bucket that starts full. Times are in milliseconds, and `rate` may change meanwhile. */
export class TokenBucket {
  /** As of the last refill. A cost that is known only afterwards may take it below zero. */
  balance: number;
  readonly #rate: Rate;
  #filledAt: number;

  constructor(rate: Rate, now = performance.now()) {
    this.balance = rate.burst;
    this.#rate = rate;
    this.#filledAt = now;
  }

  refill(now: number, { perSecond, burst } = this.#rate): void {
    this.balance = Math.min(burst, this.balance + (perSecond * (now - this.#filledAt)) / 1000);
    this.#filledAt = now;
  }

  /** Takes one token, if there is one. */
  take(now = performance.now()): boolean {
    this.refill(now);
    if (this.balance < 1) return false;
    this.balance -= 1;
    return true;
  }
}
