/** A token bucket with a short queue in order of priority. */

import type { Stopwatch } from '../../common/clock.js';
import { type Rate, TokenBucket } from '../../common/token-bucket.js';

/** No claim may cost more than the burst. */
export interface RateLimiterOptions extends Rate {
  queue: number;
  maxWaitMs: number;
}

export interface Claim {
  cost: number;
  /** The highest is served first, and of equals the oldest. */
  priority: number;
  start(): void;
  turnAway(): void;
}

export class RateLimiter {
  readonly options: RateLimiterOptions;
  turnedAway = 0;
  readonly #stopwatch: Stopwatch;
  readonly #bucket: TokenBucket;
  #waiting: { claim: Claim; since: number }[] = [];

  constructor(stopwatch: Stopwatch, options: RateLimiterOptions) {
    this.options = { ...options };
    this.#stopwatch = stopwatch;
    this.#bucket = new TokenBucket(this.options, stopwatch());
  }

  /** Exactly one of the claim's methods is called, perhaps at once. */
  enter(claim: Claim): void {
    const ahead = this.#waiting.findLastIndex((other) => other.claim.priority >= claim.priority);
    this.#waiting.splice(ahead + 1, 0, { claim, since: this.#stopwatch() });
    this.#serve();
    for (const { claim } of this.#waiting.splice(this.options.queue)) this.#turnAway(claim);
  }

  /** Resolves to whether the claim was granted. */
  take(cost: number, priority = 0): Promise<boolean> {
    return new Promise((resolve) => {
      this.enter({ cost, priority, start: () => resolve(true), turnAway: () => resolve(false) });
    });
  }

  /** For a limit in milliseconds: does `work` when there is time, and charges what it took. */
  spendOn<Result>(work: () => Result, priority = 0): Promise<Result | 'turned-away'> {
    return new Promise((resolve, reject) => {
      const start = (): void => {
        const began = this.#stopwatch();
        try {
          resolve(work());
        } catch (error) {
          reject(error);
        }
        this.#bucket.balance -= this.#stopwatch() - began;
      };
      this.enter({ cost: 0, priority, start, turnAway: () => resolve('turned-away') });
    });
  }

  /** Without the queue. */
  takeNow(cost: number): boolean {
    this.#serve();
    const isThere = cost <= this.#bucket.balance;
    if (isThere) this.#bucket.balance -= cost;
    return isThere;
  }

  refund(amount: number): void {
    this.#bucket.balance += amount;
  }

  tick(): void {
    this.#serve();
    const [waiting, deadline] = [this.#waiting, this.#stopwatch() - this.options.maxWaitMs];
    this.#waiting = waiting.filter(({ since }) => since >= deadline);
    for (const { claim, since } of waiting) if (since < deadline) this.#turnAway(claim);
  }

  #serve(): void {
    this.#bucket.refill(this.#stopwatch());
    for (let next = this.#waiting[0]; next && next.claim.cost <= this.#bucket.balance; ) {
      this.#waiting.shift();
      this.#bucket.balance -= next.claim.cost;
      next.claim.start();
      next = this.#waiting[0];
    }
  }

  #turnAway(claim: Claim): void {
    this.turnedAway += 1;
    claim.turnAway();
  }
}
