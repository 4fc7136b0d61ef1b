/**
 * How many requests a second may go to a site that has a rate limit of its own. Such a site refuses
 * at once, so no limit on open requests spares it, and it refuses holders as readily as the flood.
 *
 * Only probes lower the rate, since a visitor can be refused at will, as by a login form.
 */

import { TokenBucket } from '../../common/token-bucket.js';
import { LIGHT_LOAD } from './baseline.js';
import { RunningRate } from './running-rate.js';
import type { Load, ProbeOutcome } from './target.js';

/** Refusals a second. Fewer are no flood. */
const MANY_REFUSALS = 10;
const LEAST_RATE = 2;
const FALL = 0.75;
/** In each second. Each try at the site's limit loses somebody's request, so it begins with care. */
const RISE = { careful: 0.01, most: 0.5, carefulSeconds: 20 };
const BURST_SECONDS = 0.1;
/** Refused this often at the least rate, probes are refused for some other reason, such as maintenance. */
const FUTILE_ROUNDS = 3;
const RETRY_MS = 300_000;
const QUIET_MS = 30_000;

export class Throttle {
  /** Undefined while the site has shown no limit. */
  perSecond: number | undefined;
  readonly #accepted = new RunningRate(1000);
  readonly #refused = new RunningRate(1000);
  readonly #bucket = new TokenBucket({ perSecond: 0, burst: 0 }, 0);
  #refusedRounds = 0;
  #futileRounds = 0;
  /** For how long the present rate has been used, and borne. */
  #borneSeconds = 0;
  #tickedAt = 0;
  #neededAt = 0;
  #retryAt = -Infinity;

  get isOn(): boolean {
    return this.perSecond !== undefined;
  }

  get hasRoom(): boolean {
    return !this.isOn || this.#bucket.balance >= 1;
  }

  /** Whether refusals are reason enough to probe, however few requests are open. */
  get isAlert(): boolean {
    const isFlooded = this.#refused.perSecond >= MANY_REFUSALS && this.#accepted.perSecond >= 1;
    return this.isOn || (isFlooded && this.#tickedAt >= this.#retryAt);
  }

  noteSent(): void {
    if (this.isOn) this.#bucket.balance -= 1;
  }

  noteAnswer(outcome: ProbeOutcome): void {
    if (outcome === 'answered') this.#accepted.add(1);
    else if (outcome === 'shed') this.#refused.add(1);
  }

  /** `isRefused` says that every probe of a round was. */
  noteRound(isRefused: boolean, load: Load, now: number): void {
    // With more open the site may be out of workers, which the limits on open requests deal with.
    const isByRate = this.isOn || (this.isAlert && load.counted <= LIGHT_LOAD);
    if (!isRefused || !isByRate) {
      [this.#refusedRounds, this.#futileRounds] = [0, 0];
      return;
    }
    if (this.perSecond === LEAST_RATE && ++this.#futileRounds >= FUTILE_ROUNDS) {
      [this.perSecond, this.#retryAt] = [undefined, now + RETRY_MS];
      return;
    }
    // What the site accepts may be mostly files that it does not count, so each fall is deeper.
    const borne = Math.min(this.#accepted.perSecond, this.perSecond ?? Infinity);
    this.perSecond = Math.max(LEAST_RATE, borne * FALL ** ++this.#refusedRounds);
    [this.#bucket.balance, this.#borneSeconds, this.#neededAt] = [0, 0, now];
  }

  tick(isAnyoneWaiting: boolean, isEngaged: boolean, now: number): void {
    const seconds = (now - this.#tickedAt) / 1000;
    this.#tickedAt = now;
    this.#accepted.tick(now);
    this.#refused.tick(now);
    if (isEngaged) this.#neededAt = now;
    if (now - this.#neededAt > QUIET_MS) this.perSecond = undefined;
    if (this.perSecond === undefined) return;
    // A rate that is not used has not been tested.
    if (isAnyoneWaiting && !this.hasRoom && this.#refusedRounds === 0) {
      this.#borneSeconds += seconds;
      const hurry = 1.25 ** Math.max(0, this.#borneSeconds - RISE.carefulSeconds);
      this.perSecond *= 1 + seconds * Math.min(RISE.most, RISE.careful * hurry);
    }
    const { perSecond } = this;
    this.#bucket.refill(now, { perSecond, burst: 1 + BURST_SECONDS * perSecond });
  }
}
