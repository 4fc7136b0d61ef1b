/** When the gate engages by itself, and when it lets go. */

import { LANES } from './classes.js';
import type { Lanes } from './lanes.js';
import { RunningRate } from './running-rate.js';
import { TARGET_DELAY_MS } from './tariff.js';

/** At a healthy site a queue only waits for probes, which soon make room. */
const ENGAGE_AFTER_MS = { scarce: 1000, healthy: 10_000 };
const RELEASE_AFTER_MS = 30_000;
/** A few visitors behind one slow page are no flood. */
const LEAST_BACKLOG = 16;
const FULL_SHARE = 0.75;

export class Alarm {
  /** Introductions a second. A flood of them can stop tor before any request reaches our queues. */
  introductionLimit: number | undefined;
  readonly #introductions = new RunningRate(2000);
  readonly #challenges = new RunningRate(2000);
  #wasStrained = false;
  #crowdedSince: number | undefined;
  #engagedUntil: number | undefined;

  get isEngaged(): boolean {
    return this.#engagedUntil !== undefined;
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
    const { room, limits, health } = lanes.site;
    // After a stall, the few who caused it are only kept in check while the gate stays engaged.
    const backlog = this.isEngaged && limits.isWary(now) ? 1 : LEAST_BACKLOG;
    const isCrowded = LANES.some(
      (lane) => lanes.delayIn(lane) > TARGET_DELAY_MS && lanes.waitingIn(lane) >= backlog,
    );
    this.#crowdedSince = isCrowded ? (this.#crowdedSince ?? now) : undefined;
    const crowdedMs = now - (this.#crowdedSince ?? now);
    const isFlooded =
      (limits.isStrained && (!this.#wasStrained || health.lateSince !== undefined)) ||
      crowdedMs >= ENGAGE_AFTER_MS[room.isScarce ? 'scarce' : 'healthy'] ||
      this.#introductions.perSecond > (this.introductionLimit ?? Infinity) ||
      (this.isEngaged && this.#wouldOverflow(lanes, now));
    this.#wasStrained = limits.isStrained;
    if (isFlooded) this.#engagedUntil = now + RELEASE_AFTER_MS;
    else if (now >= (this.#engagedUntil ?? now)) this.#engagedUntil = undefined;
  }

  /** Challenged requests join no queue, so we reckon the room that they would take. */
  #wouldOverflow({ holdMs, site }: Lanes, now: number): boolean {
    const wanted = (this.#challenges.perSecond * (holdMs ?? site.health.usualMs)) / 1000;
    const { isStrained, all } = site.limits;
    // The limits lapse while everybody is challenged, but are still the best guess at the site's size.
    const limit = isStrained || site.room.pinned !== undefined ? site.room.limit(now) : all;
    return wanted > limit * FULL_SHARE;
  }
}
