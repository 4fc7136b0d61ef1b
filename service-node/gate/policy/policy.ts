/** All that the gate decides under load. It has no sockets and no timers: call `tick` often. */

import type { Stopwatch } from '../../common/clock.js';
import { Alarm, TARGET_DELAY_MS } from './alarm.js';
import { LANES, Lanes, type Standing } from './lanes.js';
import { Market, type PriceSettings } from './market.js';
import { Ration } from './ration.js';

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
const QUEUE = { queue: 512, patienceMs: 5000 };

export class Policy {
  mode: Mode;
  readonly lanes: Lanes;
  readonly market: Market;
  /** The first three are in milliseconds of processor time, and the last in bytes. */
  readonly rations: Record<'tokens' | 'proofs' | 'issuance' | 'assets', Ration>;
  readonly #stopwatch: Stopwatch;
  readonly #alarm = new Alarm();

  constructor(stopwatch: Stopwatch, settings: PolicySettings) {
    this.#stopwatch = stopwatch;
    this.mode = settings.mode;
    this.lanes = new Lanes(stopwatch, () => this.#watching(() => this.#alarm.trip(stopwatch())));
    this.market = new Market(stopwatch, settings);
    this.rations = {
      tokens: new Ration(stopwatch, { perSecond: 250, burst: 250, ...QUEUE }),
      proofs: new Ration(stopwatch, { perSecond: 100, burst: 250, ...QUEUE }),
      issuance: new Ration(stopwatch, { perSecond: 150, burst: 1000, ...QUEUE }),
      assets: new Ration(stopwatch, { perSecond: 4e6, burst: 8e6, ...QUEUE }),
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
  costIn(standing: Standing): number {
    const crowding = Math.ceil(this.lanes.delayOf(standing) / TARGET_DELAY_MS);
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
    for (const ration of Object.values(this.rations)) ration.tick();
  }

  #watching(change: () => void): void {
    const wasEngaged = this.isEngaged;
    change();
    if (this.isEngaged && !wasEngaged) this.lanes.challengeStrangers();
  }
}
