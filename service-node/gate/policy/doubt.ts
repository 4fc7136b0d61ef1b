/** When to probe the site. One that answers promptly and keeps nobody waiting is never asked. */

import type { Allowance } from './allowance.js';
import { LIGHT_LOAD } from './baseline.js';
import type { Books } from './books.js';
import type { Health } from './health.js';
import type { Job } from './job.js';
import type { Limits } from './limits.js';
import { mayStopWorking, PARK_AFTER_MS } from './parking.js';
import type { Throttle } from './throttle.js';

/** What is answered within this makes room without a probe. */
const MOMENT_MS = 100;
/** A request that has counted for this long is reason to ask, and to ask again. */
const DOUBT_MS = 1000;
const STRAINED_REST_MS = 200;
/** Probes take at most this share of one worker of a small site. */
const DUTY = 0.25;

interface Parts {
  books: Books;
  health: Health;
  limits: Limits;
  allowance: Allowance;
  throttle: Throttle;
}

export class Doubt {
  readonly #parts: Parts;
  #askedAt = -Infinity;
  #waitingSince: number | undefined;
  #isPressed = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  noteAsked(now: number): void {
    this.#askedAt = now;
    this.#isPressed = false;
  }

  /** The first probe goes ahead of a crowd that is gathering, to learn what the site takes without one. */
  isDueBefore(job: Job, now: number): boolean {
    const { books, health, allowance } = this.#parts;
    this.#isPressed ||= allowance.isMostlyUsed(job, now);
    if (health.paths.hasBaseline || books.counted.size < LIGHT_LOAD) return false;
    return ageOfOldest(books.counted, now) >= MOMENT_MS;
  }

  /** A rate limit that is only just exceeded shows best at the moment when it has refused somebody. */
  isDueAfterRefusal(now: number): boolean {
    return this.#parts.throttle.isAlert && now - this.#askedAt >= DOUBT_MS;
  }

  isDue(isAnyoneWaiting: boolean, isPinned: boolean, now: number): boolean {
    const { books, health, limits, throttle } = this.#parts;
    this.#waitingSince = isAnyoneWaiting ? (this.#waitingSince ?? now) : undefined;
    // Probes count against a site's rate limit too.
    const pauseMs = throttle.isOn ? 2 * DOUBT_MS : MOMENT_MS;
    if (health.isAsking || now - this.#askedAt < pauseMs) return false;
    const isLate = health.lateSince !== undefined;
    if (limits.isStrained) {
      // A probe is a small part of a large site's work.
      const duty = limits.isGuess ? 1 : Math.min(1, DUTY * Math.max(1, limits.quick / 6));
      const restMs = Math.max(STRAINED_REST_MS, health.paths.usualMs / duty - health.paths.usualMs);
      if (now - health.endedAt < restMs) return false;
      if (isAnyoneWaiting || isLate) return true;
    } else if (isLate || this.#wouldMakeRoom(isPinned, now)) {
      return true;
    }
    if (now - this.#askedAt < DOUBT_MS) return false;
    // One request alone keeps nobody waiting, however long it takes.
    const isShared = books.open.size > 1 || isAnyoneWaiting;
    // A site with no worker or connection left may fail at once, and keep nobody waiting.
    if (books.open.size > 1 && health.refusals.lastAt > this.#askedAt) return true;
    for (const job of books.counted) {
      if (job.state === 'orphan') continue;
      const patienceMs = isShared ? DOUBT_MS : job.isAbandoned ? PARK_AFTER_MS : Infinity;
      if (now - job.since > patienceMs) return true;
    }
    return false;
  }

  #wouldMakeRoom(isPinned: boolean, now: number): boolean {
    const { books } = this.#parts;
    const hasWaited = now - (this.#waitingSince ?? now) >= MOMENT_MS;
    if (!isPinned && books.unconfirmed.size > 0) {
      if (hasWaited) return true;
      if (this.#isPressed && ageOfOldest(books.unconfirmed, now) >= MOMENT_MS) return true;
    }
    if (!hasWaited) return false;
    const isOrphan = (job: Job): boolean => job.state === 'orphan' && job.keptUntil <= now;
    return (
      [...books.counted].some(isOrphan) ||
      [...books.open.items()].some((it) => mayStopWorking(it, now))
    );
  }
}

function ageOfOldest(jobs: Iterable<Job>, now: number): number {
  for (const job of jobs) if (job.state === 'open') return now - job.since;
  return 0;
}
