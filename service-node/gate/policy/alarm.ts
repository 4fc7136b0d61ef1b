/** When the gate engages by itself, and when it lets go. */

import { LANES, type Lanes } from './lanes.js';
import { RunningRate } from './running-rate.js';

/** A queue that is slower than this is crowded. */
export const TARGET_DELAY_MS = 400;
const ENGAGE_AFTER_MS = 1000;
const RELEASE_AFTER_MS = 30_000;
/** A few visitors behind one slow page are no flood. */
const LEAST_BACKLOG = 16;
const FULL_SHARE = 0.75;
const UNKNOWN_HOLD_MS = 1000;

export class Alarm {
  /** Introductions a second. A flood of them can stop tor before any request reaches our queues. */
  introductionLimit: number | undefined;
  readonly #introductions = new RunningRate(2000);
  readonly #challenges = new RunningRate(2000);
  #crowdedSince: number | undefined;
  #engagedUntil: number | undefined;

  get isEngaged(): boolean {
    return this.#engagedUntil !== undefined;
  }

  /** Engages at once, as when a queue has overflowed. */
  trip(now: number): void {
    this.#engagedUntil = now + RELEASE_AFTER_MS;
  }

  noteChallenge(): void {
    this.#challenges.add(1);
  }

  noteIntroductions(count: number): void {
    this.#introductions.add(count);
  }

  tick(now: number, lanes: Lanes): void {
    this.#introductions.tick(now);
    this.#challenges.tick(now);
    const isCrowded = LANES.some(
      (lane) => lanes.delayOf(lane) > TARGET_DELAY_MS && lanes.waitingIn(lane) >= LEAST_BACKLOG,
    );
    this.#crowdedSince = isCrowded ? (this.#crowdedSince ?? now) : undefined;
    const staysCrowded = now - (this.#crowdedSince ?? now) >= ENGAGE_AFTER_MS;
    const isTorFlooded = this.#introductions.perSecond > (this.introductionLimit ?? Infinity);
    if (staysCrowded || isTorFlooded || (this.isEngaged && this.#wouldOverflow(lanes)))
      this.trip(now);
    else if (now >= (this.#engagedUntil ?? now)) this.#engagedUntil = undefined;
  }

  /** Challenged requests join no queue, so we reckon the slots that they would take. */
  #wouldOverflow(lanes: Lanes): boolean {
    const holdMs = lanes.states.unverified.holdMs ?? UNKNOWN_HOLD_MS;
    const slots = (this.#challenges.perSecond * holdMs) / 1000;
    return slots > lanes.limit * FULL_SHARE;
  }
}
