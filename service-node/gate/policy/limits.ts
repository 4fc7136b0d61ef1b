/**
 * How many requests may be at a site that has been found full. The limits fall when a probe is
 * delayed, and rise while probes are quick and somebody waits.
 *
 * Long requests have a limit of their own, well under what filled the site, since one too many of
 * them keeps everybody waiting for as long as it lasts.
 */

import type { Backlog } from './backlog.js';
import { LIGHT_LOAD } from './baseline.js';
import type { Report } from './health.js';
import type { Load } from './target.js';

const LEAST = { quick: 2, long: 1 };
const MOST = 1024;
const [STEP, MOST_STEP] = [0.1, 0.4];
/** Few probes are a poor measure, so a site has to object this often before the limit rises with care. */
const GUESSES = 2;
const CAREFUL_RISES = 5;
const FALL = { late: 0.6, slow: 0.87, most: 0.4 };
/** Slow probes in a row are no chance once they are this many, or delayed by this much together. */
const NO_HICCUP = { probes: 4, ms: 300 };
/** Trying for more risks another stall, so the pause after one is this many times as long. */
const PAUSE_FACTOR = 10;
const WARY_MS = { least: 15_000, most: 1_800_000 };
/** The pause doubles with each stall, until there has been none for this long. */
const FORGIVE_MS = 3_600_000;
const SURE_STALL_MS = 3000;
const QUIET_MS = 30_000;
const LONG_STEP_MS = 3000;
export const REBASE_MS = 10_000;
const DRAIN_MS = 2000;

export class Limits {
  /** Whether the limits apply. */
  isStrained = false;
  long = LEAST.long;
  #quick = LEAST.quick;
  #waryUntil = -Infinity;
  #drainUntil = -Infinity;
  #drains = 0;
  #ceiling = MOST;
  #stalls = 0;
  #rises = 0;
  #guessesLeft = 0;
  #hasGuessed = false;
  /** The slow probes since the last quick one. */
  #slow = { count: 0, delayMs: 0 };
  #longRaisedAt = -Infinity;
  #pressedAt = -Infinity;
  /** Since when probes have been delayed although the limits can go no lower. */
  #stuckSince: number | undefined;

  /** Probes have not yet shown where the limit lies, so it doubles while they are quick. */
  get isGuess(): boolean {
    return this.#guessesLeft > 0;
  }

  get quick(): number {
    return Math.floor(this.#quick);
  }

  get all(): number {
    return this.quick + this.long;
  }

  /** The site has stalled lately, so nothing is given the benefit of the doubt. */
  isWary(now: number): boolean {
    return now < this.#waryUntil;
  }

  isStuck(now: number): boolean {
    return now - (this.#stuckSince ?? now) > REBASE_MS;
  }

  /** The most that may count at the site while it drains, so that a probe can learn what it takes with no load. */
  drainsTo(now: number): number {
    const isDue = this.isStuck(now) && (now - (this.#stuckSince ?? now)) % REBASE_MS < DRAIN_MS;
    if (isDue) return 1;
    return now < this.#drainUntil ? LIGHT_LOAD : Infinity;
  }

  /** What was taken for a stall was the page's own time. */
  forgive(now: number): void {
    this.#waryUntil = Math.min(this.#waryUntil, now);
    this.#guessesLeft = GUESSES;
  }

  /** A probe is `lateMs` late so far. */
  noteLate(load: Load, lateMs: number, now: number): void {
    if (!this.isStrained) {
      // Nothing yet tells which kind of request the site has more room for.
      this.isStrained = true;
      this.#guessesLeft = GUESSES;
      this.#quick = Math.min(MOST, Math.max(LEAST.quick, FALL.late * load.counted));
      this.long = Math.max(LEAST.long, Math.floor(this.#quick / 2));
    }
    if (lateMs > SURE_STALL_MS) this.#guessesLeft = 0;
    else if (lateMs > 0) this.#noteWrongGuess(load);
    this.#lowerQuick(load, FALL.late, now);
    this.#lowerLong(load);
    this.#beWary(lateMs, now);
  }

  /** Such a site gives no warning, and each try at its limit loses somebody's request. */
  noteRefused({ counted }: Load): void {
    this.#ceiling = Math.max(LEAST.quick, FALL.slow * counted - 1);
  }

  noteSlow({ load, delayMs, excess }: Report, now: number): void {
    const slow = { count: this.#slow.count + 1, delayMs: this.#slow.delayMs + delayMs };
    this.#slow = slow;
    const isRepeated = slow.count > 1;
    // So few cannot have caused it.
    if (this.isGuess && load.long === 0 && load.counted <= LIGHT_LOAD) {
      this.#quick = Math.max(this.#quick, 2 * LIGHT_LOAD + 1);
      return;
    }
    // Far below the limits, one slow probe is chance.
    const isFarBelow = 2 * quickIn(load) < this.quick && 2 * load.long <= this.long;
    if ((isFarBelow && !isRepeated) || (load.long === 0 && load.counted < LIGHT_LOAD)) return;
    if (isRepeated || excess > 1.5) this.#noteWrongGuess(load);
    // The site's queue grows with the load, so a delay that is no chance says how far to go.
    const over = isRepeated ? Math.max(1, excess) : 1;
    this.#lowerQuick(load, Math.max(FALL.most, FALL.slow / over), now);
    // The long limit is slow to come back, so a busy machine's hiccup must not lower it.
    if (!isRepeated || (slow.count < NO_HICCUP.probes && slow.delayMs < NO_HICCUP.ms)) return;
    this.#lowerLong(load);
    // To lower it again takes new evidence.
    this.#slow = { count: 1, delayMs: 0 };
    if (isMostlyLong(load)) this.#beWary(delayMs, now);
  }

  noteQuick({ load, isAmple }: Report, { wants }: Backlog, now: number): void {
    this.#stuckSince = undefined;
    this.#slow = { count: 0, delayMs: 0 };
    if (!isAmple) return;
    // A limit that is not used has not been tested.
    if (wants.quick && 2 * quickIn(load) >= this.quick) {
      // The longer the site keeps up, the further off its limit must be.
      const hurry = 2 ** Math.max(0, ++this.#rises - CAREFUL_RISES);
      this.#hasGuessed = true;
      const step = this.isGuess ? 1 : Math.min(MOST_STEP, STEP * hurry);
      const most = this.isWary(now) ? this.#ceiling : MOST;
      const next = this.#quick + Math.max(0.4, step * this.#quick);
      this.#quick = Math.max(this.#quick, Math.min(most, next, 2 * quickIn(load) + 1));
    } else if (!wants.quick) {
      this.#rises = 0;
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
    if (now - this.#pressedAt <= QUIET_MS || this.isWary(now)) return;
    this.isStrained = false;
    this.#stuckSince = undefined;
  }

  #noteWrongGuess(load: Load): void {
    if (!this.isGuess || !this.#hasGuessed || !mayShowLimit(load)) return;
    this.#guessesLeft -= 1;
    this.#hasGuessed = false;
  }

  #lowerQuick(load: Load, factor: number, now: number): void {
    this.#stuckSince = load.counted <= LIGHT_LOAD ? (this.#stuckSince ?? now) : undefined;
    this.#pressedAt = now;
    this.#rises = 0;
    // Where long requests filled the site, quick ones can have the room that those give up.
    const freed = isMostlyLong(load) ? load.long / 2 : 0;
    const most = factor * Math.max(quickIn(load), Math.min(freed, this.quick / factor));
    this.#quick = Math.max(LEAST.quick, Math.min(this.#quick, most));
  }

  #lowerLong(load: Load): void {
    const long = isMostlyLong(load) ? load.long / 2 : Math.max(load.long, this.#quick / 2);
    this.long = Math.max(LEAST.long, Math.min(this.long, Math.floor(long)));
  }

  #beWary(stallMs: number, now: number): void {
    if (now - this.#waryUntil > FORGIVE_MS) this.#stalls = 0;
    if (!this.isWary(now)) {
      this.#stalls += 1;
      this.#ceiling = MOST;
    }
    const pauseMs = Math.max(WARY_MS.least, PAUSE_FACTOR * stallMs) * 2 ** (this.#stalls - 1);
    this.#waryUntil = Math.max(this.#waryUntil, now + Math.min(WARY_MS.most, pauseMs));
  }
}

function quickIn({ counted, long }: Load): number {
  return counted - long;
}

/** Beside a few quick requests a delay is as likely to be the page's own, and trying more costs little. */
function mayShowLimit(load: Load): boolean {
  return load.long > LIGHT_LOAD || load.counted > 2 * LIGHT_LOAD;
}

function isMostlyLong({ counted, long }: Load): boolean {
  return long > 0 && 2 * long >= counted;
}
