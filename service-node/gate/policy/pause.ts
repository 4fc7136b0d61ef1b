/**
 * Sites stop for a few seconds by themselves, as in a deploy or a backup. If nothing is open that the
 * site has not lately borne, then no visitor caused the stall, and a siege would not end it.
 */

import { LIGHT_LOAD } from './baseline.js';
import type { Job } from './job.js';

const PATIENCE_MS = 10_000;
/** An attacker can look like a pause, so pauses are excused for at most this share of the time. */
const SHARE = 1 / 30;
const MEMORY_MS = 600_000;
const TOLERANCE = 1.1;

export class Pause {
  /** What was open when the last probe was sent to a site that seemed healthy. */
  #asked = { lasting: 0, ordinary: 0, confirmed: 0 };
  /** The most lasting requests that a probe has been in time beside. */
  #borne = { count: 0, at: 0 };
  #present: { since: number; isExcused: boolean } | undefined;
  #nextAt = -Infinity;

  /** A request is slow from `slowMs` on. */
  noteAsked(open: Iterable<Job>, slowMs: number): void {
    const asked = { lasting: 0, ordinary: 0, confirmed: 0 };
    for (const { isTransfer, isParked, isConfirmed, route } of open) {
      const mayLast = isTransfer || isParked || (route.duration.ms ?? Infinity) > slowMs;
      asked[mayLast ? 'lasting' : 'ordinary'] += 1;
      if (mayLast && isConfirmed) asked.confirmed += 1;
    }
    this.#asked = asked;
  }

  noteInTime(now: number): void {
    this.#borne = { count: Math.max(this.#asked.lasting, this.#borneAt(now)), at: now };
  }

  /** Whether to wait for a site whose probes have been late since `lateSince`. */
  isExcused(lateSince: number | undefined, now: number): boolean {
    if (lateSince === undefined) return false;
    if (this.#present?.since !== lateSince) {
      const { lasting, ordinary, confirmed } = this.#asked;
      const borne = Math.max(confirmed, this.#borneAt(now));
      const isBorne = ordinary <= LIGHT_LOAD && lasting <= TOLERANCE * borne;
      this.#present = { since: lateSince, isExcused: isBorne && now >= this.#nextAt };
    }
    if (!this.#present.isExcused || now - lateSince > PATIENCE_MS) return false;
    this.#nextAt = lateSince + (now - lateSince) / SHARE;
    return true;
  }

  #borneAt(now: number): number {
    return this.#borne.count * Math.exp((this.#borne.at - now) / MEMORY_MS);
  }
}
