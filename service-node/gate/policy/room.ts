/** Whether a request may go to the site now. */

import type { Allowance } from './allowance.js';
import type { Books } from './books.js';
import { CLASSES, type QueueClass, rankOf } from './classes.js';
import type { Job } from './job.js';
import type { Limits } from './limits.js';
import type { Pace } from './route-table.js';
import type { Throttle } from './throttle.js';

/** The most that a class may have of a strained site. */
const SHARES: Record<QueueClass, number> = {
  member: 1,
  work: 1,
  waited: 0.5,
  short: 0.5,
  stranger: 0.75,
};
/** What those below a class are taken to hold at most. For members it is the small share. */
const LOWER_SHARE = { quick: 0.75, long: 0.5 };
/** All that strangers get after a stall. */
export const SMALL_SHARE = 0.25;

const LEAST_OPEN = 256;

export class Room {
  /** `--max-in-flight`. It takes the place of the allowance. */
  pinned: number | undefined;
  passConcurrency = Infinity;
  isEngaged = false;
  #openWhenCalm = 0;
  readonly #books: Books;
  readonly #limits: Limits;
  readonly #allowance: Allowance;
  readonly #throttle: Throttle;

  constructor(books: Books, limits: Limits, allowance: Allowance, throttle: Throttle) {
    this.#throttle = throttle;
    this.#books = books;
    this.#limits = limits;
    this.#allowance = allowance;
  }

  /** Strangers keep as many open requests as they had, with a little to spare, and get no more. */
  noteEngaged(): void {
    this.#openWhenCalm = 1.1 * this.#books.byClass.stranger.open;
  }

  /** Whether requests wait for room, and not merely for a probe. */
  get isScarce(): boolean {
    return this.#limits.isStrained || this.#throttle.isOn || this.pinned !== undefined;
  }

  limit(now: number): number {
    if (this.#limits.isStrained) return Math.min(this.#limits.all, this.pinned ?? Infinity);
    return this.pinned ?? Math.floor(this.#allowance.forSite('whole', now));
  }

  /** Whether no request of the class may go, whatever it is. */
  isClosedTo(queueClass: QueueClass, now: number): boolean {
    const books = this.#books;
    if (books.working >= (this.pinned ?? Infinity) || !this.#throttle.hasRoom) return true;
    // Long requests may never drain, and must not shut everybody out meanwhile.
    return queueClass !== 'member' && books.brief >= this.#limits.drainsTo(now);
  }

  /** Whether the limit for this pace leaves room. A lane that `isOwed` a turn need not wait for higher ones. */
  hasRoomFor(queueClass: QueueClass, pace: Pace, isOwed: boolean, now: number): boolean {
    const limits = this.#limits;
    if (!limits.isStrained) return true;
    const { counted, long } = this.#books.byClass[queueClass];
    if (pace === 'quick') {
      const forClass = Math.max(2, this.#shareOf(queueClass, now) * limits.quick);
      if (counted - long >= forClass) return false;
      return isOwed || this.#seenBy(queueClass, 'quick') < limits.quick;
    }
    const isDraining = queueClass !== 'member' && this.#books.long >= limits.drainsTo(now);
    if (pace === 'slow' && isDraining) return false;
    // Most new routes turn out quick, so slow ones cannot take all of their room.
    const extra = pace === 'new' ? Math.ceil(limits.long / 2) : 0;
    const forClass = this.#longFor(queueClass, now);
    if (long >= forClass + Math.min(extra, forClass)) return false;
    return this.#seenBy(queueClass, 'long') < limits.long + extra;
  }

  /** Whether its flow and its route may have another. */
  hasOwnRoom(job: Job, now: number): boolean {
    const limits = this.#limits;
    const { flow, queueClass, pace } = job;
    if (job.balance && flow.working >= this.passConcurrency) return false;
    if (!limits.isStrained) return this.pinned !== undefined || this.#allowance.hasRoom(job, now);
    const mayLast = pace !== 'quick' || job.route.hasLasted;
    if (mayLast && this.#hasAllItMayOpen(queueClass)) return false;
    if (pace !== 'quick') {
      return flow.long < Math.ceil(this.#longFor(queueClass, now) / 2) + Number(pace === 'new');
    }
    return flow.counted - flow.long < (this.#shareOf(queueClass, now) * limits.quick) / 2;
  }

  /** A site has only so many connections, even for what holds no worker. */
  #hasAllItMayOpen(queueClass: QueueClass): boolean {
    if (!this.isEngaged || rankOf(queueClass) > rankOf('short')) return false;
    return this.#books.byClass[queueClass].open >= Math.max(LEAST_OPEN, this.#openWhenCalm);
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
  #seenBy(queueClass: QueueClass, pace: 'quick' | 'long'): number {
    let [lower, others] = [0, 0];
    for (const it of CLASSES) {
      const { counted, long } = this.#books.byClass[it];
      const held = pace === 'long' ? long : counted - long;
      if (rankOf(it) < rankOf(queueClass)) lower += held;
      else others += held;
    }
    const share = queueClass === 'member' ? SMALL_SHARE : LOWER_SHARE[pace];
    return others + Math.min(lower, Math.floor(share * this.#limits[pace]));
  }
}
