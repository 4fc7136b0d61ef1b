/** Watches a gate for its operator: rates, floods, and whether the site and the store work. */

import { resolvesWithin } from '../../../sdk-ts/common/async.js';
import { isoTime } from '../../../sdk-ts/common/text.js';
import type { Clock, Stopwatch } from '../../common/clock.js';
import { Cleanup } from '../../common/lifecycle.js';
import type { Log } from '../../common/log.js';
import type { ProbedHost } from '../http/probe.js';
import type { Settings } from '../settings/schema.js';
import type { Store } from '../store/store.js';
import { type Counts, Recent, readCounts, type Sources } from './counts.js';
import { Floods } from './floods.js';
import { HANG_MS, SiteCheck } from './site-check.js';
import { StoreCheck } from './store-check.js';

interface MonitorDeps extends Sources {
  store: Pick<Store, 'record'>;
  settings: Pick<Settings, 'data' | 'store'>;
  probedHost: ProbedHost;
  clock: Clock;
  stopwatch: Stopwatch;
  log: Log;
}

const COUNT_MS = 1000;
const STORE_FAILURE_MS = 2000;
/** A command waits long enough to see a hang. What asks again and again gets that result next time. */
const VIEWERS = {
  command: { maxAgeMs: 0, waitMs: HANG_MS.least + 1000 },
  poller: { maxAgeMs: 5000, waitMs: 500 },
};

export class Monitor {
  readonly recent: Recent;
  readonly floods: Floods;
  readonly site: SiteCheck;
  readonly store: StoreCheck;
  readonly started: { at: number; time: string };
  readonly #deps: MonitorDeps;
  readonly #cleanup = new Cleanup();
  /** The Unix time at which the stopwatch read zero. */
  #zero = -Infinity;

  constructor(deps: MonitorDeps) {
    this.#deps = deps;
    const { health } = deps.policy.lanes.site;
    const { timeOf, counts } = this;
    const first = counts();
    this.started = { at: first.at, time: timeOf(first.at) };
    this.recent = new Recent(first);
    this.floods = new Floods({ ...deps, recent: this.recent, timeOf });
    this.site = this.#cleanup.use(new SiteCheck({ ...deps, health, counts, timeOf }));
    this.store = new StoreCheck({ ...deps, timeOf, hasJustFailed: () => this.#hasStoreFailed() });
    this.#cleanup.defer(() => {
      this.tick();
      this.floods.end('the gate is stopping');
    });
    this.#cleanup.every(COUNT_MS, () => this.tick());
  }

  readonly counts = (): Counts => readCounts(this.#deps, this.#deps.stopwatch());

  /** The ISO time of a reading of the stopwatch. It stays the same unless the clock is set. */
  readonly timeOf = (at: number): string => {
    const zero = this.#deps.clock() - this.#deps.stopwatch() / 1000;
    if (Math.abs(zero - this.#zero) > 2) this.#zero = zero;
    return isoTime(Math.round(this.#zero + at / 1000));
  };

  tick(): void {
    const [before, now] = [this.recent.latest, this.counts()];
    if (now.at <= before.at) return;
    this.recent.add(now);
    this.site.note(before, now);
    this.floods.tick();
  }

  /** Tries the site and the store, so that a status that is read next is true of them. */
  async check(viewer: keyof typeof VIEWERS): Promise<void> {
    const { maxAgeMs, waitMs } = VIEWERS[viewer];
    const runs = [this.site, this.store].map(({ runs }) => runs.refresh(maxAgeMs));
    await resolvesWithin(Promise.all(runs), waitMs);
  }

  /** Sums up a flood that is under way, and watches no more. */
  close(): Promise<void> {
    return this.#cleanup.run();
  }

  #hasStoreFailed(): boolean {
    const now = this.counts();
    const { refusals } = this.recent.at(now.at - STORE_FAILURE_MS);
    return now.refusals['store-failed'] !== refusals['store-failed'];
  }
}
