/**
 * A token bucket with a short queue. The highest priority goes first, and within it the flow that
 * has lately used least. A full queue loses its last: the lowest priority's heaviest flow.
 */

import type { Stopwatch } from '../../common/clock.js';
import { type Rate, TokenBucket } from '../../common/token-bucket.js';

/** No claim may cost more than the burst. */
export interface RateLimiterOptions extends Rate {
  queue: number;
  maxWaitMs: number;
  /**
   * What an ordinary visit uses; by default a fiftieth of the burst. Flows within it are equals,
   * or a flood with a new flow for each claim would go before everybody's second claim.
   */
  usualUse?: number;
}

export interface Claim {
  cost: number;
  priority: number;
  /** Claims without one count as one flow. A flow's claims of one priority keep their order. */
  flow?: object | undefined;
  start(): void;
  turnAway(): void;
}

interface Account {
  /** As of `usedAt`. It fades. */
  used: number;
  usedAt: number;
  queued: number;
}

interface Entry {
  claim: Claim;
  account: Account;
  /** What its flow will have used beyond the usual, once it is served. */
  excess: number;
  since: number;
}

const HALF_LIFE_MS = 60_000;

export class RateLimiter {
  readonly options: RateLimiterOptions;
  turnedAway = 0;
  readonly #stopwatch: Stopwatch;
  readonly #bucket: TokenBucket;
  readonly #accounts = new WeakMap<object, Account>();
  #waiting: Entry[] = [];

  constructor(stopwatch: Stopwatch, options: RateLimiterOptions) {
    this.options = { ...options };
    this.#stopwatch = stopwatch;
    this.#bucket = new TokenBucket(this.options, stopwatch());
  }

  /** Exactly one of the claim's methods is called, perhaps at once, unless it is withdrawn. */
  enter(claim: Claim): void {
    const { burst, usualUse = burst / 50 } = this.options;
    const account = this.#accountOf(claim.flow);
    account.queued += weightOf(claim);
    const excess = Math.max(0, account.used + account.queued - usualUse);
    const ahead = this.#waiting.findLastIndex((other) =>
      other.claim.priority === claim.priority
        ? other.excess <= excess || other.account === account
        : other.claim.priority > claim.priority,
    );
    this.#waiting.splice(ahead + 1, 0, { claim, account, excess, since: this.#stopwatch() });
    this.#serve();
    for (const entry of this.#waiting.splice(this.options.queue)) this.#turnAway(entry);
  }

  /** Takes a claim out of the queue at no charge, if it is still there. */
  withdraw(claim: Claim): void {
    const at = this.#waiting.findIndex((entry) => entry.claim === claim);
    if (at === -1) return;
    for (const { account } of this.#waiting.splice(at, 1)) account.queued -= weightOf(claim);
  }

  /** Resolves to whether the claim was granted. */
  take(cost: number, priority = 0, flow?: object): Promise<boolean> {
    return new Promise((resolve) => {
      const [start, turnAway] = [() => resolve(true), () => resolve(false)];
      this.enter({ cost, priority, flow, start, turnAway });
    });
  }

  /** For a limit in milliseconds: does `work` when there is time, and charges what it took. */
  spendOn<Result>(
    work: () => Result,
    priority = 0,
    flow?: object,
  ): Promise<Result | 'turned-away'> {
    return new Promise((resolve, reject) => {
      const start = (): void => {
        const began = this.#stopwatch();
        try {
          resolve(work());
        } catch (error) {
          reject(error);
        }
        this.#charge(flow, this.#stopwatch() - began);
      };
      this.enter({ cost: 0, priority, flow, start, turnAway: () => resolve('turned-away') });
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
    for (const entry of waiting) if (entry.since < deadline) this.#turnAway(entry);
  }

  #serve(): void {
    this.#bucket.refill(this.#stopwatch());
    for (let next = this.#waiting[0]; next && next.claim.cost <= this.#bucket.balance; ) {
      const { claim, account } = next;
      this.#waiting.shift();
      account.queued -= weightOf(claim);
      this.#charge(claim.flow, claim.cost);
      claim.start();
      next = this.#waiting[0];
    }
  }

  #charge(flow: object | undefined, amount: number): void {
    this.#bucket.balance -= amount;
    this.#accountOf(flow).used += amount;
  }

  #accountOf(flow: object = this): Account {
    const now = this.#stopwatch();
    const account = this.#accounts.get(flow) ?? { used: 0, usedAt: now, queued: 0 };
    account.used *= 2 ** ((account.usedAt - now) / HALF_LIFE_MS);
    account.usedAt = now;
    this.#accounts.set(flow, account);
    return account;
  }

  #turnAway({ claim, account }: Entry): void {
    account.queued -= weightOf(claim);
    this.turnedAway += 1;
    claim.turnAway();
  }
}

/** A claim whose cost is known only afterwards still takes a place. */
function weightOf({ cost }: Claim): number {
  return Math.max(1, cost);
}
