/** All that the gate decides under load. It has no sockets and no timers: call `tick` often. */

import type { Stopwatch } from '../../common/clock.js';
import { Alarm, type AlarmCause, type Engagement } from './alarm.js';
import type { QueueClass } from './classes.js';
import { type Demand, Job } from './job.js';
import { Lanes } from './lanes.js';
import { Market, type PriceSettings } from './market.js';
import { RateLimiter } from './rate-limiter.js';
import type { Tariff } from './tariff.js';

export const MODES = ['auto', 'open', 'siege'] as const;
export type Mode = (typeof MODES)[number];

export interface PolicySettings extends PriceSettings {
  mode: Mode;
  passRequests: number;
  passConcurrency: number;
  /** Pins the limit on requests at the site. */
  maxInFlight?: number | undefined;
  /** With a patched tor: the introductions a second that engage the gate. */
  introAlarm?: number | undefined;
}

export const TICK_MS = 50;
/** How long a page is taken to stay open, perhaps with an edit in it, once it has no pass. */
export const OPEN_PAGE_SECONDS = 7200;
const QUEUE = { queue: 512, maxWaitMs: 5000 };
/** Room for a gallery over HTTP/2, which asks for all of its images at once. */
const MAX_WAITING_ON_PASS = 256;
const LAG = { mostMs: 1000, fading: 0.9 };

export class Policy {
  readonly lanes: Lanes;
  readonly tariff: Tariff;
  readonly market: Market;
  /** The first three are in milliseconds of processor time, and the last in bytes. */
  readonly limiters: Record<'tokens' | 'proofs' | 'issuance' | 'assets', RateLimiter>;
  readonly #stopwatch: Stopwatch;
  readonly #alarm = new Alarm();
  #mode: Mode;
  #modeSince: number;
  #tickedAt: number;
  /** When a page could last be opened without a pass. */
  #calmAt = -Infinity;

  constructor(stopwatch: Stopwatch, settings: PolicySettings) {
    this.#stopwatch = stopwatch;
    this.#tickedAt = stopwatch();
    this.#mode = settings.mode;
    this.#modeSince = this.#tickedAt;
    this.lanes = new Lanes(stopwatch, (job) => this.#placeShort(job));
    this.tariff = this.lanes.tariff;
    this.market = new Market(stopwatch, settings);
    this.limiters = {
      tokens: new RateLimiter(stopwatch, { perSecond: 250, burst: 250, ...QUEUE }),
      proofs: new RateLimiter(stopwatch, { perSecond: 100, burst: 250, ...QUEUE }),
      issuance: new RateLimiter(stopwatch, { perSecond: 150, burst: 1000, ...QUEUE }),
      assets: new RateLimiter(stopwatch, { perSecond: 4e6, burst: 8e6, ...QUEUE }),
    };
    this.configure(settings);
  }

  get mode(): Mode {
    return this.#mode;
  }

  set mode(mode: Mode) {
    if (mode !== this.#mode) this.#modeSince = this.#stopwatch();
    this.#mode = mode;
  }

  get modeSince(): number {
    return this.#modeSince;
  }

  /** Set while the alarm is on. It runs in every mode, but engages the gate only in `auto`. */
  get alarm(): Engagement | undefined {
    return this.#alarm.engagement;
  }

  /** Whether requests without a pass are challenged now. */
  get isEngaged(): boolean {
    return this.#mode === 'auto' ? this.#alarm.isEngaged : this.#mode === 'siege';
  }

  raiseAlarm(cause: AlarmCause): void {
    this.#alarm.trip(this.#stopwatch(), cause);
    this.#followMode();
  }

  /** Leaves the mode alone. */
  configure(settings: PolicySettings): void {
    const { room } = this.lanes.site;
    room.pinned = settings.maxInFlight;
    room.passConcurrency = settings.passConcurrency;
    this.tariff.passRequests = settings.passRequests;
    this.market.settings = settings;
    this.#alarm.introductionLimit = settings.introAlarm;
  }

  /** Returns the request's job, unless it was turned away at once for want of a pass. */
  enter(demand: Demand): Job | undefined {
    const { pass, rule } = demand;
    // First, so that nobody who could answer a challenge loses their place instead.
    if (pass === undefined && !this.isEngaged && this.lanes.queues.isFull('stranger')) {
      this.raiseAlarm('queue-full');
    }
    // Before anything is made or remembered, since this is what becomes of most of a flood.
    if (pass === undefined && this.#challenges(demand)) {
      demand.turnAway('token-needed');
      return undefined;
    }
    const { site } = this.lanes;
    const now = this.#stopwatch();
    const job = new Job(demand, site.routes.routeOf(demand), this.lanes);
    [job.pace, job.expectedMs] = site.expect(demand, job.route, now);
    const isGuarded = this.isEngaged || rule.token === 'required';
    if (pass === undefined || (!isGuarded && pass.balance.isUsedUp)) {
      this.lanes.enter(job);
      return job;
    }
    const { queueClass, flow, balance } = pass;
    Object.assign(job, { queueClass, flow, balance: isGuarded ? balance : undefined });
    const canPay = this.tariff.isAffordable(job, balance, now);
    if (isGuarded && flow.waiting >= MAX_WAITING_ON_PASS) this.lanes.turnAway(job, 'pass-busy');
    else if (isGuarded && !canPay) this.#placeShort(job);
    else this.lanes.enter(job);
    return job;
  }

  /** The tokens that a pass of this class must hold to begin the page at `target`. */
  need(queueClass: QueueClass, target: string): number {
    const { site } = this.lanes;
    const { quick, slow } = this.tariff.rates[queueClass === 'member' ? 'member' : 'work'];
    const request = { method: 'GET', target, hasBody: false };
    const route = quick.perMs + slow.perMs > 0 ? site.routes.find(request) : undefined;
    const [, expectedMs] = route ? site.expect(request, route, this.#stopwatch()) : [0, 0];
    return this.tariff.need({ queueClass, expectedMs });
  }

  tokensForNewPass(target: string): number {
    return Math.max(1, Math.ceil(this.need('work', target)));
  }

  /** A request with a bad token is challenged too, and would queue if the gate let go. */
  noteBadToken(): void {
    this.#alarm.noteChallenge();
  }

  noteIntroductions(count: number): void {
    this.#alarm.noteIntroductions(count);
  }

  tick(secondsLeftOfKey: number): void {
    const { lanes } = this;
    const { health } = lanes.site;
    const now = this.#stopwatch();
    const elapsedMs = Math.min(LAG.mostMs, now - this.#tickedAt);
    this.#tickedAt = now;
    if (!this.isEngaged) this.#calmAt = now;
    // A probe takes about three turns of the event loop.
    health.lagMs = Math.max(LAG.fading * health.lagMs, 3 * (elapsedMs - TICK_MS));
    lanes.tick(elapsedMs);
    this.#alarm.tick(now, lanes);
    this.#followMode();
    this.market.tick(secondsLeftOfKey);
    for (const limiter of Object.values(this.limiters)) limiter.tick();
  }

  /** Decides for one request that has no pass. */
  #challenges({ kind, rule, isFromOpenPage }: Demand): boolean {
    if (rule.token === 'exempt') return false;
    if (rule.token === 'required') return true;
    if (this.#mode === 'siege') {
      return !isFromOpenPage || this.#tickedAt - this.#calmAt > OPEN_PAGE_SECONDS * 1000;
    }
    if (!this.isEngaged || !canAnswer(kind)) return false;
    this.#alarm.noteChallenge();
    return true;
  }

  /** Acts on the gate's having engaged or let go. */
  #followMode(): void {
    const { lanes, isEngaged } = this;
    const { queues, site } = lanes;
    if (isEngaged === site.room.isEngaged) return;
    site.room.isEngaged = isEngaged;
    if (isEngaged) site.room.noteEngaged();
    for (const job of queues.jobsIn('stranger')) {
      if (!job.heldBack && this.#challenges(job.demand)) lanes.turnAway(job, 'token-needed');
    }
    for (let job = queues.fitStrangers(isEngaged); job; job = queues.fitStrangers(isEngaged)) {
      lanes.turnAway(job, 'site-busy');
    }
  }

  /** For a request whose pass cannot pay. Refusing what cannot answer would only break its page. */
  #placeShort(job: Job): void {
    const { kind, rule, hasToken } = job.demand;
    const isRefused =
      rule.token === 'required' || canAnswer(kind) || (kind === 'other' && this.#mode === 'siege');
    if (isRefused && !hasToken && !job.heldBack && rule.token !== 'exempt') {
      this.lanes.turnAway(job, 'pass-used-up');
      return;
    }
    job.queueClass = 'short';
    this.lanes.enter(job);
  }
}

function canAnswer(kind: Demand['kind']): boolean {
  return kind === 'page' || kind === 'client';
}
