/** Which time periods to look up (rend-spec-v3, [TIME-PERIODS]). Each has its own blinded key. */

import { invalid } from '../errors.js';
import type { Onion } from './module.js';

/** The length on the public network: a day, from noon UTC. */
export const PUBLIC_PERIOD_MINUTES = 1440;
export const MAX_PERIOD_MINUTES = 14_400;

/** In periods: an hour for a slow clock, and four for tor, which goes by its last consensus. */
const OVERLAP = { before: 1 / 24, after: 1 / 6 };

export class Periods {
  readonly minutes: number;
  readonly #onion: Onion;

  constructor(onion: Onion, minutes = PUBLIC_PERIOD_MINUTES) {
    if (!Number.isInteger(minutes) || minutes < 1 || minutes > MAX_PERIOD_MINUTES) {
      throw invalid(`a period must last from 1 to ${MAX_PERIOD_MINUTES} whole minutes`);
    }
    this.#onion = onion;
    this.minutes = minutes;
  }

  at(now: number): number {
    return this.#onion.periodAt(now, this.minutes);
  }

  /** From when until when clients ask for a period, in Unix seconds. */
  span(period: number): { from: number; until: number } {
    const [start, length] = [this.#onion.periodStart(period, this.minutes), this.minutes * 60];
    return { from: start - length * OVERLAP.before, until: start + length * (1 + OVERLAP.after) };
  }

  /** The current period and, near a change, its neighbour. This depends on the clock alone. */
  toAsk(now: number): number[] {
    const current = this.at(now);
    return [current, current - 1, current + 1].filter((period) => {
      const { from, until } = this.span(period);
      return now >= from && now < until;
    });
  }
}
