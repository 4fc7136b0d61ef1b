/** When the gate engages by itself, and when it lets go. */

import { LANES } from './classes.js';
import type { Lanes } from './lanes.js';
import { RunningRate } from './running-rate.js';
import { TARGET_DELAY_MS } from './tariff.js';

/** At a healthy site a queue only waits for probes, which soon make room. */
const ENGAGE_AFTER_MS = { scarce: 1000, healthy: 15_000 };
const RELEASE_AFTER_MS = 30_000;
/** A few visitors behind one slow page are no flood. */
const LEAST_BACKLOG = 16;
/** In each tick, which comes to a half in about an hour. */
const FADING = 0.99999;
/** A site may bear more than it has yet been given, so each such time adds as much again. */
const RETRY_MS = 300_000;
const FULL_SHARE = 0.75;

export type AlarmCause = 'site-full' | 'queue-slow' | 'queue-full' | 'introductions';

export interface Engagement {
  since: number;
  /** What set it off. Other things may have kept it on since. */
  cause: AlarmCause;
  /** When the flood was last felt. */
  trippedAt: number;
}

export class Alarm {
  /** Introductions a second. A flood of them can stop tor before any request reaches our queues. */
  introductionLimit: number | undefined;
  readonly #introductions = new RunningRate(2000);
  readonly #challenges = new RunningRate(2000);
  /** Requests a second. */
  #mostServed = 0;
  #engagedAt = 0;
  #cause: AlarmCause = 'site-full';
  #wasStrained = false;
  #crowdedSince: number | undefined;
  #engagedUntil: number | undefined;

  get isEngaged(): boolean {
    return this.#engagedUntil !== undefined;
  }

  get engagement(): Engagement | undefined {
    if (this.#engagedUntil === undefined) return undefined;
    const trippedAt = this.#engagedUntil - RELEASE_AFTER_MS;
    return { since: this.#engagedAt, cause: this.#cause, trippedAt };
  }

  trip(now: number, cause: AlarmCause): void {
    if (!this.isEngaged) [this.#engagedAt, this.#cause] = [now, cause];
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
    this.#mostServed = Math.max(FADING * this.#mostServed, lanes.served.perSecond);
    const { room, limits, health } = lanes.site;
    // After a stall, the few who caused it are only kept in check while the gate stays engaged.
    const backlog = this.isEngaged && limits.isWary(now) ? 1 : LEAST_BACKLOG;
    const isCrowded = LANES.some(
      (lane) => lanes.delayIn(lane) > TARGET_DELAY_MS && lanes.waitingIn(lane) >= backlog,
    );
    this.#crowdedSince = isCrowded ? (this.#crowdedSince ?? now) : undefined;
    const crowdedMs = now - (this.#crowdedSince ?? now);
    const isFull = limits.isStrained && (!this.#wasStrained || health.lateSince !== undefined);
    const isSlow = crowdedMs >= ENGAGE_AFTER_MS[room.isScarce ? 'scarce' : 'healthy'];
    const isIntroduced = this.#introductions.perSecond > (this.introductionLimit ?? Infinity);
    this.#wasStrained = limits.isStrained;
    if (isFull) this.trip(now, 'site-full');
    else if (isSlow) this.trip(now, 'queue-slow');
    else if (isIntroduced) this.trip(now, 'introductions');
    else if (this.isEngaged && this.#wouldOverflow(lanes, now)) this.trip(now, this.#cause);
    else if (now >= (this.#engagedUntil ?? now)) this.#engagedUntil = undefined;
  }

  /** Challenged requests join no queue, so we reckon whether the site could take them. */
  #wouldOverflow({ holdMs, site }: Lanes, now: number): boolean {
    const { health, limits, room, throttle } = site;
    const { perSecond } = this.#challenges;
    const doubt = 1 + (now - this.#engagedAt) / RETRY_MS;
    if (perSecond > doubt * (throttle.perSecond ?? Infinity)) return true;
    const wanted = (perSecond * (holdMs ?? health.paths.usualMs)) / 1000;
    const isLimitSure = room.pinned !== undefined || limits.isWary(now);
    if (isLimitSure && wanted > FULL_SHARE * room.limit(now)) return true;
    // With all of them challenged the limit is never tested, so we go by what the site has served.
    return room.pinned === undefined && perSecond > doubt * this.#mostServed && wanted > 1;
  }
}
