/** All that the gate decides under load. It has no sockets and no timers: call `tick` often. */

import type { Stopwatch } from '../../common/clock.js';
import { Alarm, TARGET_DELAY_MS } from './alarm.js';
import { LANES, Lanes, type QueueClass } from './lanes.js';
import { Market, type PriceSettings } from './market.js';
import { RateLimiter } from './rate-limiter.js';

export const MODES = ['auto', 'open', 'siege'] as const;
export type Mode = (typeof MODES)[number];

export interface PolicySettings extends PriceSettings {
  mode: Mode;
  /** Pins the limit on requests at the site. */
  maxInFlight?: number | undefined;
  /** With a patched tor: the introductions a second that engage the gate. */
  introAlarm?: number | undefined;
}

export const TICK_MS = 50;
const MAX_REQUEST_COST = 10;
const QUEUE = { queue: 512, maxWaitMs: 5000 };

export class Policy {
  mode: Mode;
  readonly lanes: Lanes;
  readonly market: Market;
  /** The first three are in milliseconds of processor time, and the last in bytes. */
  readonly limiters: Record<'tokens' | 'proofs' | 'issuance' | 'assets', RateLimiter>;
  readonly #stopwatch: Stopwatch;
  readonly #alarm = new Alarm();

  constructor(stopwatch: Stopwatch, settings: PolicySettings) {
    this.#stopwatch = stopwatch;
    this.mode = settings.mode;
    this.lanes = new Lanes(stopwatch, () => this.#watching(() => this.#alarm.trip(stopwatch())));
    this.market = new Market(stopwatch, settings);
    this.limiters = {
      tokens: new RateLimiter(stopwatch, { perSecond: 250, burst: 250, ...QUEUE }),
      proofs: new RateLimiter(stopwatch, { perSecond: 100, burst: 250, ...QUEUE }),
      issuance: new RateLimiter(stopwatch, { perSecond: 150, burst: 1000, ...QUEUE }),
      assets: new RateLimiter(stopwatch, { perSecond: 4e6, burst: 8e6, ...QUEUE }),
    };
    this.configure(settings);
  }

  /** Whether requests without a pass are challenged now. */
  get isEngaged(): boolean {
    return this.mode === 'auto' ? this.#alarm.isEngaged : this.mode === 'siege';
  }

  /** Leaves the mode alone. */
  configure(settings: PolicySettings): void {
    this.lanes.pinnedLimit = settings.maxInFlight;
    this.market.settings = settings;
    this.#alarm.introductionLimit = settings.introAlarm;
  }

  /** Decides for one request that has no pass and could answer a challenge. */
  challenges(): boolean {
    if (this.mode !== 'auto' || !this.isEngaged) return this.isEngaged;
    // A trickle goes on until the limit is found, or a site that could take more would never show it.
    if (!this.lanes.knowsLimit && this.lanes.waitingIn('unverified') === 0) return false;
    this.#alarm.noteChallenge();
    return true;
  }

  /** A request with a bad token is challenged too, and would queue if the gate let go. */
  noteBadToken(): void {
    this.#alarm.noteChallenge();
  }

  noteIntroductions(count: number): void {
    this.#alarm.noteIntroductions(count);
  }

  /** How much of a pass one request uses. */
  costIn(queueClass: QueueClass): number {
    const crowding = Math.ceil(this.lanes.delayOf(queueClass) / TARGET_DELAY_MS);
    return Math.min(MAX_REQUEST_COST, Math.max(1, crowding));
  }

  tick(secondsLeftOfKey: number): void {
    const { lanes } = this;
    lanes.tick();
    this.#watching(() => this.#alarm.tick(this.#stopwatch(), lanes));
    const holdMs = Math.max(...LANES.map((lane) => lanes.states[lane].holdMs ?? 0));
    this.market.tick({
      requestsPerSecond: (1000 * lanes.limit) / holdMs,
      isWorkLaneCrowded: this.costIn('work') > 1,
      secondsLeftOfKey,
    });
    for (const limiter of Object.values(this.limiters)) limiter.tick();
  }

  #watching(change: () => void): void {
    const wasEngaged = this.isEngaged;
    change();
    if (this.isEngaged && !wasEngaged) this.lanes.challengeStrangers();
  }
}
