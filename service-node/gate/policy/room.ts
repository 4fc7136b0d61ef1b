/** Whether a request may go to the site now, and if not, which limit keeps it waiting. */

import type { Allowance } from './allowance.js';
import type { Books } from './books.js';
import { CLASSES, type QueueClass, rankOf } from './classes.js';
import type { Job } from './job.js';
import type { Limits } from './limits.js';

/** `own` is a limit on its flow or its route, which others need not meet. */
export type Obstacle = 'long' | 'own';

/** The most that a class may have of a strained site. */
const SHARES: Record<QueueClass, number> = {
  member: 1,
  work: 1,
  waited: 0.5,
  short: 0.5,
  stranger: 0.75,
};
/** What lower classes are taken to hold at most, and all that strangers get after a stall. */
export const SMALL_SHARE = 0.25;

export class Room {
  /** `--max-in-flight`. It takes the place of the allowance. */
  pinned: number | undefined;
  passConcurrency = Infinity;
  isEngaged = false;
  readonly #books: Books;
  readonly #limits: Limits;
  readonly #allowance: Allowance;

  constructor(books: Books, limits: Limits, allowance: Allowance) {
    this.#books = books;
    this.#limits = limits;
    this.#allowance = allowance;
  }

  /** Whether requests wait for room, and not merely for a probe. */
  get isScarce(): boolean {
    return this.#limits.isStrained || this.pinned !== undefined;
  }

  limit(now: number): number {
    if (this.#limits.isStrained) return Math.min(this.#limits.all, this.pinned ?? Infinity);
    return this.pinned ?? Math.floor(this.#allowance.forSite(now));
  }

  /** A lane that `isOwed` a turn need not wait for higher ones. */
  isFullFor(queueClass: QueueClass, isOwed: boolean, now: number): boolean {
    const [books, limits] = [this.#books, this.#limits];
    if (books.working >= (this.pinned ?? Infinity)) return true;
    if (!limits.isStrained) return false;
    if (queueClass !== 'member' && books.counted.size > 0 && limits.isDraining(now)) return true;
    const share = this.#shareOf(queueClass, now);
    const { counted, long } = books.byClass[queueClass];
    // Its long requests have their own limit, and must not shut out its quick ones.
    const held = counted - (share < 1 ? Math.min(long, this.#longFor(queueClass, now) + 1) : 0);
    if (held >= share * limits.all) return true;
    return !isOwed && this.#seenBy(queueClass, 'counted', limits.all) >= limits.all;
  }

  /** For a job whose class is not full. */
  obstacleTo(job: Job, now: number): Obstacle | undefined {
    const limits = this.#limits;
    const { flow, queueClass, pace } = job;
    if (job.balance && flow.working >= this.passConcurrency) return 'own';
    if (!limits.isStrained) {
      return this.pinned !== undefined || this.#allowance.hasRoom(job, now) ? undefined : 'own';
    }
    if (pace === 'quick') {
      const mayHave = (this.#shareOf(queueClass, now) * limits.all) / 2;
      const isTooMany = flow.counted - flow.long >= mayHave || flow.long > limits.long;
      return isTooMany ? 'own' : undefined;
    }
    // Most new routes turn out quick, so slow ones cannot take all of their room.
    const extra = pace === 'new' ? Math.ceil(limits.long / 2) : 0;
    const forClass = this.#longFor(queueClass, now);
    const isFull =
      this.#seenBy(queueClass, 'long', limits.long) >= limits.long + extra ||
      this.#books.byClass[queueClass].long >= forClass + Math.min(extra, forClass);
    if (isFull) return 'long';
    return flow.long >= Math.ceil(forClass / 2) + Math.min(1, extra) ? 'own' : undefined;
  }

  /** The long requests that a class may have. */
  #longFor(queueClass: QueueClass, now: number): number {
    return Math.max(1, Math.floor(this.#shareOf(queueClass, now) * this.#limits.long));
  }

  #shareOf(queueClass: QueueClass, now: number): number {
    if (queueClass !== 'stranger') return SHARES[queueClass];
    if (!this.isEngaged) return 1;
    return this.#limits.isWary(now) ? SMALL_SHARE : SHARES.stranger;
  }

  /** Lower classes cannot shut a class out by what they hold. If that is too much, it is taken back. */
  #seenBy(queueClass: QueueClass, count: 'counted' | 'long', limit: number): number {
    let [lower, others] = [0, 0];
    for (const it of CLASSES) {
      const tally = this.#books.byClass[it];
      const isLower = rankOf(it) < rankOf(queueClass);
      // Their quick requests soon make room, but a member does not wait even for that.
      const lasting = !isLower ? 0 : queueClass === 'member' ? tally[count] : tally.long;
      lower += lasting;
      others += tally[count] - lasting;
    }
    const share = queueClass === 'member' ? SMALL_SHARE : 2 * SMALL_SHARE;
    return others + Math.min(lower, Math.floor(share * limit));
  }
}
