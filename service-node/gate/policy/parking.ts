/**
 * Which open requests stop counting. A poll or a stream may hold a worker or cost next to nothing,
 * and only the site's health while it lasts can tell.
 */

import type { Books } from './books.js';
import type { Job } from './job.js';
import type { Limits } from './limits.js';
import type { Route } from './route-table.js';

export const PARK_AFTER_MS = 2500;
/** So many of one route open at a healthy site cannot each hold a worker, unless it has far more. */
const IDLE_ROUTE = 16;
const LONGEST_WORK_MS = 10_000;
const BLAME_MS = 3_600_000;

/** Whether it gives up its place under `--max-in-flight` and `--pass-concurrency`, if the site is healthy. */
export function mayStopWorking({ isWorking, isTransfer, since }: Job, now: number): boolean {
  return isWorking && (isTransfer || now - since > LONGEST_WORK_MS);
}

export class Parking {
  readonly #books: Books;
  readonly #limits: Limits;

  constructor(books: Books, limits: Limits) {
    this.#books = books;
    this.#limits = limits;
  }

  /** Whether such requests have been shown to last without holding a worker. */
  isIdle({ route, standing }: Pick<Job, 'route' | 'standing'>, now: number): boolean {
    const { isStrained, all } = this.#limits;
    const isProven = standing.mostConfirmed >= Math.max(IDLE_ROUTE, isStrained ? 2 * all : 0);
    return isProven && !this.#isBlamed(route, now);
  }

  /** The site had room at `sentAt`, with all that was open there then. */
  confirm(sentAt: number, slowMs: number, now: number): void {
    const books = this.#books;
    const isWary = this.#limits.isWary(now);
    for (const job of books.counted) {
      if (job.state === 'orphan' && job.keptUntil <= sentAt) books.remove(job);
      if (job.state !== 'open' || job.since >= sentAt) continue;
      const { route, standing } = job;
      if (!job.isConfirmed) books.change(job, { isConfirmed: true });
      const hasLasted = sentAt - job.since > Math.max(PARK_AFTER_MS, slowMs);
      const isTrusted = job.queueClass === 'member' || !(isWary || this.#isBlamed(route, now));
      if ((hasLasted && isTrusted) || this.isIdle(job, now)) books.change(job, { isParked: true });
      if (hasLasted && !job.isTransfer) route.hasWaited = true;
      if (job.isOverdue && !isWary)
        standing.mostConfirmed = Math.max(standing.mostConfirmed, standing.confirmed);
    }
    for (const job of books.open.items()) {
      if (job.isConfirmed && mayStopWorking(job, now)) books.change(job, { isWorking: false });
    }
  }

  /** For requests that are ended in a stall: what was thought to last without harm may hold workers. */
  blame(jobs: Job[], now: number): void {
    for (const job of jobs) {
      if (job.isParked || !this.isIdle(job, now)) job.route.blamedAt = now;
    }
    if (jobs.some((job) => job.isParked)) this.countAgain(now);
  }

  /** Counts again what has not been shown to hold no worker, and returns how many that is. */
  countAgain(now: number): number {
    const doubted = [...this.#books.open.items()].filter(
      (job) => job.isParked && job.queueClass !== 'member' && !this.isIdle(job, now),
    );
    for (const job of doubted) {
      this.#books.change(job, { isParked: false, isOverdue: true, isLong: true });
      job.bookedUntil = now;
    }
    return doubted.length;
  }

  #isBlamed({ blamedAt }: Route, now: number): boolean {
    return this.#limits.isStrained && now - blamedAt < BLAME_MS;
  }
}
