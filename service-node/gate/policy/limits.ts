/**
 * How many requests may be at a site that has been found full. The limits fall when a probe is
 * delayed, and rise while probes are quick and somebody waits.
 *
 * Long requests have a limit of their own, well under what filled the site, since one too many of
 * them keeps everybody waiting for as long as it lasts.
 */

import type { Load } from './health.js';

const LEAST = 3;
const MOST = 1024;
/** Trying for more risks another stall, so the pause after one is this many times as long. */
const PAUSE_FACTOR = 10;
const WARY_MS = { least: 15_000, most: 1_800_000 };
/** The pause doubles with each stall, until there has been none for this long. */
const FORGIVE_MS = 3_600_000;
const QUIET_MS = 30_000;
const LONG_STEP_MS = 3000;
export const REBASE_MS = 10_000;
const DRAIN_MS = 2000;

export class Limits {
  /** Whether the limits apply. */
  isStrained = false;
  long = 1;
  #all = LEAST;
  #waryUntil = -Infinity;
  #drainUntil = -Infinity;
  #drains = 0;
  #stalls = 0;
  #longRaisedAt = -Infinity;
  #pressedAt = -Infinity;
  /** Since when probes have been delayed although the limits can go no lower. */
  #stuckSince: number | undefined;

  /** Quick requests always have room beside the long ones. */
  get all(): number {
    return Math.max(Math.floor(this.#all), this.long + LEAST - 1);
  }

  /** The site has stalled lately, so nothing is given the benefit of the doubt. */
  isWary(now: number): boolean {
    return now < this.#waryUntil;
  }

  isStuck(now: number): boolean {
    return now - (this.#stuckSince ?? now) > REBASE_MS;
  }

  /** Only members are let in, so that a probe can learn what the site takes with no load. */
  isDraining(now: number): boolean {
    if (now < this.#drainUntil) return true;
    return this.isStuck(now) && (now - (this.#stuckSince ?? now)) % REBASE_MS < DRAIN_MS;
  }

  /** A probe is `lateMs` late so far. */
  noteLate(load: Load, lateMs: number, now: number): void {
    if (!this.isStrained) {
      this.isStrained = true;
      this.#all = MOST;
      this.long = MOST;
    }
    this.#lower(load, 0.6, now);
    this.#beWary(lateMs, now);
  }

  noteSlow(load: Load, slowMs: number, now: number): void {
    // Far below the limits, it was slow by chance.
    if (2 * load.counted < this.all && 2 * load.long <= this.long) return;
    this.#lower(load, 0.87, now);
    if (isMostlyLong(load)) this.#beWary(slowMs, now);
  }

  /** `wants` says which limits keep somebody waiting. */
  noteQuick(load: Load, wants: { all: boolean; long: boolean }, now: number): void {
    this.#stuckSince = undefined;
    // A limit that is not used has not been tested.
    if (wants.all && 2 * load.counted >= this.all) {
      this.#all = Math.min(MOST, Math.max(this.#all, this.all) + Math.max(0.4, this.all / 10));
    }
    if (!wants.long || this.isWary(now) || now - this.#longRaisedAt < LONG_STEP_MS) return;
    if (2 * load.long >= this.long) this.long = Math.min(MOST, Math.ceil(1.25 * this.long));
    this.#longRaisedAt = now;
  }

  tick(isAnyoneWaiting: boolean, needsBaseline: boolean, now: number): void {
    // What a probe took behind a crowd is no measure to steer by. Each try comes later than the last.
    if (!needsBaseline) {
      this.#drainUntil = -Infinity;
    } else if (this.isStrained && now - this.#drainUntil > REBASE_MS * 2 ** this.#drains) {
      this.#drainUntil = now + 2 * DRAIN_MS;
      this.#drains += 1;
    }
    if (isAnyoneWaiting) this.#pressedAt = now;
    if (now - this.#pressedAt > QUIET_MS && !this.isWary(now)) {
      this.isStrained = false;
      this.#stuckSince = undefined;
    }
  }

  #lower(load: Load, factor: number, now: number): void {
    const isStuck = load.counted <= LEAST;
    this.#stuckSince = isStuck ? (this.#stuckSince ?? now) : undefined;
    this.#pressedAt = now;
    this.#all = Math.max(LEAST, Math.min(this.#all, factor * load.counted));
    const long = isMostlyLong(load) ? load.long / 2 : this.#all / 2;
    if (isMostlyLong(load) || this.long === MOST) {
      this.long = Math.max(1, Math.min(this.long, Math.floor(long)));
    }
  }

  #beWary(stallMs: number, now: number): void {
    if (now - this.#waryUntil > FORGIVE_MS) this.#stalls = 0;
    if (!this.isWary(now)) this.#stalls += 1;
    const pauseMs = Math.max(WARY_MS.least, PAUSE_FACTOR * stallMs) * 2 ** (this.#stalls - 1);
    this.#waryUntil = Math.max(this.#waryUntil, now + Math.min(WARY_MS.most, pauseMs));
  }
}

function isMostlyLong({ counted, long }: Load): boolean {
  return long > 0 && 2 * long >= counted;
}
