/** When a site that was healthy is taken to be full. One slow probe may be chance, or a pause. */

import type { Backlog } from './backlog.js';
import type { Verdict } from './baseline.js';

const BACKLOG = 16;
const SWAMPED = { waiting: 256, ms: 1000 };
/** A backlog is evidence too, so it takes less. */
const PATIENCE = {
  withBacklog: { ms: 1300, rounds: 3 },
  without: { ms: 2000, rounds: 5 },
};

export class Strain {
  #rounds = 0;
  #since = 0;

  /** For a probe that is overdue, `ms` after it was sent. */
  isShownByStall(ms: number, waiting: number): boolean {
    return ms >= patienceFor(waiting).ms;
  }

  /** So much work has come at once that there is no time to wait for probes. */
  isShownByQueue({ waiting, workMs }: Backlog, counted: number): boolean {
    return waiting >= SWAMPED.waiting && workMs / Math.max(1, counted) >= SWAMPED.ms;
  }

  /**
   * For a probe that has been answered. The allowance keeps the site's own queue short, so a steady
   * flood may make probes slow and never late.
   */
  isShownByRound(verdict: Verdict, sentAt: number, waiting: number, now: number): boolean {
    const isBad = verdict === 'late' || (verdict === 'slow' && waiting >= BACKLOG);
    if (this.#rounds === 0) this.#since = sentAt;
    this.#rounds = isBad ? this.#rounds + 1 : 0;
    const { ms, rounds } = patienceFor(waiting);
    return this.#rounds >= rounds && now - this.#since >= ms;
  }
}

function patienceFor(waiting: number): { ms: number; rounds: number } {
  return waiting >= BACKLOG ? PATIENCE.withBacklog : PATIENCE.without;
}
