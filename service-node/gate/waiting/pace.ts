/** How fast passes may be given to those who wait, by the time at the site that such passes really take. */

import type { Stopwatch } from '../../common/clock.js';
import type { Lanes } from '../policy/lanes.js';
import { RunningRate } from '../policy/running-rate.js';
import { TARGET_DELAY_MS } from '../policy/tariff.js';
import type { Settings } from '../settings/schema.js';

const MEMORY_MS = 30_000;
/** What one pass is taken to ask until passes have shown otherwise. */
const USUAL_REQUESTS = 30;
/** The lanes keep the first for the unverified however busy the others are, and allow these the second. */
const SHARE = { least: 0.1, most: 0.5 };
const SHARE_OF_PASS_TABLE = 0.4;

type Caps = Pick<Settings, 'maxPasses' | 'passSeconds'>;

export class Pace {
  readonly #lanes: Lanes;
  readonly #caps: Caps;
  readonly #stopwatch: Stopwatch;
  readonly #given = new RunningRate(MEMORY_MS);

  constructor(lanes: Lanes, caps: Caps, stopwatch: Stopwatch) {
    this.#lanes = lanes;
    this.#caps = caps;
    this.#stopwatch = stopwatch;
  }

  get perSecond(): number {
    const [lanes, now] = [this.#lanes, this.#stopwatch()];
    this.#given.tick(now);
    if (lanes.site.backlog.delays.waited.quick > 2 * TARGET_DELAY_MS) return 0;
    const limit = lanes.site.room.limit(now);
    const unused = limit - lanes.countedIn('member') - lanes.countedIn('work');
    const slots = Math.min(SHARE.most * limit, Math.max(SHARE.least * limit, unused));
    const usedMs = lanes.waitedUse.total + USUAL_REQUESTS * lanes.site.health.paths.usualMs;
    const bearable = (1000 * slots * (this.#given.total + 1)) / usedMs;
    const { maxPasses, passSeconds } = this.#caps;
    return Math.min(bearable, (maxPasses * SHARE_OF_PASS_TABLE) / passSeconds);
  }

  noteGiven(): void {
    this.#given.add(1);
  }
}
