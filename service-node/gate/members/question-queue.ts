/** Decides which question the site is asked next, and when. Nothing that a visitor sends makes it more often. */

import type { Stopwatch } from '../../common/clock.js';
import { FairTable } from '../../common/fair-table.js';
import { TokenBucket } from '../../common/token-bucket.js';

/**
 * What led to a question, least telling first. The kinds take turns, so that a flood of one keeps
 * out no other. A `login` is a form or a redirect that has set the cookie.
 */
export const OCCASIONS = ['visit', 'action', 'member', 'login'] as const;
export type Occasion = (typeof OCCASIONS)[number];

export interface Question {
  occasion: Occasion;
  origin: bigint;
  /** Never rejects. */
  ask(): Promise<void>;
}

/** One at a time, and then a pause: so many times as long as the answer took, within these limits. */
const PAUSE = { times: 4, leastMs: 500, mostMs: 40_000 };
const FOR_EACH_FLOW = { burst: 6, perSecond: 0.1 };
const MAX_WAITING = 256;

export class QuestionQueue {
  readonly #stopwatch: Stopwatch;
  /** A flow has one place, and its latest question takes it. */
  readonly #questions = new Map<object, Question>();
  /** When it is full, the occasion with most questions loses its oldest. */
  readonly #places = new FairTable<object>(MAX_WAITING);
  readonly #allowances = new WeakMap<object, TokenBucket>();
  #turns: Occasion[] = OCCASIONS.toReversed();
  #isBusy = false;
  #isClosed = false;

  constructor(stopwatch: Stopwatch) {
    this.#stopwatch = stopwatch;
  }

  add(flow: object, question: Question): void {
    const { occasion, origin } = question;
    const earlier = this.#questions.get(flow);
    const isRaised = !earlier || OCCASIONS.indexOf(occasion) > OCCASIONS.indexOf(earlier.occasion);
    // A file from a subdomain must not take the place of the login that came just before.
    if (!isRaised && origin !== earlier.origin) return;
    this.#questions.set(flow, isRaised ? question : { ...question, occasion: earlier.occasion });
    const loser = isRaised ? this.#places.set(flow, 0, occasion) : undefined;
    if (loser) this.#questions.delete(loser);
    if (!this.#isBusy) void this.#askNext();
  }

  close(): void {
    this.#isClosed = true;
  }

  async #askNext(): Promise<void> {
    this.#isBusy = this.#questions.size > 0;
    if (!this.#isBusy || this.#isClosed) return;
    const began = this.#stopwatch();
    await this.#take(began)?.ask();
    const pause = Math.max(PAUSE.leastMs, PAUSE.times * (this.#stopwatch() - began));
    setTimeout(() => void this.#askNext(), Math.min(PAUSE.mostMs, pause)).unref();
  }

  /** Undefined if every flow that waits has had its share for now. */
  #take(now: number): Question | undefined {
    for (const occasion of this.#turns) {
      for (const [flow, question] of this.#questions) {
        if (question.occasion !== occasion || !this.#allowanceOf(flow, now).take(now)) continue;
        this.#questions.delete(flow);
        this.#places.delete(flow);
        this.#turns = [...this.#turns.filter((it) => it !== occasion), occasion];
        return question;
      }
    }
    return undefined;
  }

  #allowanceOf(flow: object, now: number): TokenBucket {
    const allowance = this.#allowances.get(flow) ?? new TokenBucket(FOR_EACH_FLOW, now);
    this.#allowances.set(flow, allowance);
    return allowance;
  }
}
