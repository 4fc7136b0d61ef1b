/** The last few minutes, so that a page opened in mid-flood shows how the flood began. */

import { LANES, type Lane } from '../policy/lanes.js';
import type { Status } from './status.js';

type ByLane = Record<Lane, number>;

export interface Sample {
  /** The stopwatch's time, in whole milliseconds. */
  at: number;
  engaged: boolean;
  price: number;
  delayMs: ByLane;
  /** These three are rates a second, since the sample before. */
  admitted: ByLane;
  turnedAway: number;
  challenged: number;
}

export const SAMPLE_MS = 1000;
const MAX_SAMPLES = 300;

export class History {
  readonly #samples: Sample[] = [];
  #last: { status: Status; at: number };

  constructor(status: Status, now: number) {
    this.#last = { status, at: Math.floor(now) };
  }

  add(status: Status, now: number): void {
    const [last, at] = [this.#last, Math.floor(now)];
    if (at <= last.at) return;
    const rate = (count: (status: Status) => number): number =>
      Math.round((10_000 * (count(status) - count(last.status))) / (at - last.at)) / 10;
    this.#samples.push({
      at,
      engaged: status.engaged,
      price: status.price.value,
      delayMs: byLane((lane) => status.lanes[lane].delayMs),
      admitted: byLane((lane) => rate(({ lanes }) => lanes[lane].admitted)),
      turnedAway: rate(({ lanes }) => LANES.reduce((sum, it) => sum + lanes[it].turnedAway, 0)),
      challenged: rate(({ challenges }) => challenges),
    });
    if (this.#samples.length > MAX_SAMPLES) this.#samples.shift();
    this.#last = { status, at };
  }

  /** Oldest first. */
  get samples(): readonly Sample[] {
    return this.#samples;
  }
}

function byLane(read: (lane: Lane) => number): ByLane {
  return { member: read('member'), work: read('work'), unverified: read('unverified') };
}
