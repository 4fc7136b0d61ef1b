/** Which open requests to end when the site is full: the lowest lane's heaviest flow's first. */

import type { Books } from './books.js';
import { CLASSES, type QueueClass, rankOf } from './classes.js';
import type { Job } from './job.js';
import type { Limits } from './limits.js';
import { SMALL_SHARE } from './room.js';

const ROUND_MS = 400;
/** A site that only pauses should cost nobody their download. */
const PATIENCE_MS = 1000;
/** Ending a request that the site has whole may not stop its work, and loses the answer. */
const LEAST_AGE_MS = { transfer: 1000, unanswered: 5000 };
/** What is known to last without harm goes only when nothing else has helped. */
const PARKED_AFTER_MS = 3000;

export interface Distress {
  /** How long the present probe has been overdue. */
  stalledMs: number;
  /** Then it is their number that matters, and any of them helps. */
  isOutOfConnections: boolean;
  /** The highest class that is kept waiting. */
  starved: QueueClass | undefined;
}

export class TakeBack {
  readonly #books: Books;
  readonly #limits: Limits;
  #roundAt = -Infinity;
  /** Nothing tells which requests hold workers, so each round ends twice as many as the last. */
  #batch = 1;
  #hasCutForStall = false;

  constructor(books: Books, limits: Limits) {
    this.#books = books;
    this.#limits = limits;
  }

  choose(distress: Distress, now: number): Job[] {
    if (!this.#limits.isStrained || now - this.#roundAt < ROUND_MS) return [];
    this.#roundAt = now;
    const { stalledMs, isOutOfConnections } = distress;
    const isStalled = isOutOfConnections || stalledMs > PATIENCE_MS;
    if (isOutOfConnections) this.#batch = Math.max(this.#batch, this.#books.open.size >> 3);
    this.#hasCutForStall &&= this.#limits.isWary(now);
    if (!isStalled && !this.#hasCutForStall && distress.starved === undefined) {
      this.#batch = 1;
      return [];
    }
    const lasting = [...this.#books.open.items()].filter(
      (job) => now - job.since > LEAST_AGE_MS[job.isTransfer ? 'transfer' : 'unanswered'],
    );
    const candidates = isStalled
      ? lasting.filter((job) => !job.isParked || isOutOfConnections || stalledMs > PARKED_AFTER_MS)
      : this.#beyondShare(lasting, distress);
    const chosen = heaviestFirst(candidates, now).slice(0, this.#most(isStalled, candidates));
    this.#batch = chosen.length > 0 ? 2 * chosen.length : 1;
    this.#hasCutForStall ||= isStalled && chosen.length > 0;
    return chosen;
  }

  /** Short of a stall, strangers keep their small share. */
  #most(isStalled: boolean, candidates: Job[]): number {
    if (isStalled || candidates.some((job) => job.balance?.isUsedUp)) return this.#batch;
    const kept = Math.max(1, Math.floor(SMALL_SHARE * this.#limits.long));
    return Math.max(0, Math.min(this.#batch, candidates.length - kept));
  }

  #beyondShare(lasting: Job[], { starved }: Distress): Job[] {
    const unpaid = (job: Job): boolean => rankOf(job.queueClass) < rankOf('waited');
    if (starved === undefined) {
      // They have just been shown to hold workers, and the stall has ended with most of them still held.
      const over = CLASSES.filter((it) => this.#books.byClass[it].long > this.#limits.long);
      return lasting.filter(
        (job) => job.isTransfer && !job.isParked && (unpaid(job) || over.includes(job.queueClass)),
      );
    }
    const spent = lasting.filter(
      (job) => job.balance?.isUsedUp && !job.isParked && rankOf(job.queueClass) <= rankOf(starved),
    );
    return spent.length > 0 ? spent : lasting.filter((job) => job.isTransfer && unpaid(job));
  }
}

/** A flow's weight falls with each request that it loses, so that equal flows lose in turn. */
function heaviestFirst(jobs: Job[], now: number): Job[] {
  const weights = new Map<Job, number>();
  const sums = new Map<unknown, number>();
  for (const job of jobs) {
    const sum = (sums.get(job.flow) ?? 0) + 1;
    sums.set(job.flow, sum);
    weights.set(job, sum);
  }
  return jobs.toSorted(
    (a, b) =>
      rankOf(a.queueClass) - rankOf(b.queueClass) ||
      Number(a.isParked) - Number(b.isParked) ||
      Number(b.isTransfer) - Number(a.isTransfer) ||
      (weights.get(b) ?? 0) - (weights.get(a) ?? 0) ||
      b.flow.usedMs(now) - a.flow.usedMs(now),
  );
}
