/**
 * The price of work tokens. The site can bear only so many a second, so the price is the effort that
 * is being paid, divided by that number. Sales are capped too, best price first, since a quote stays
 * good for minutes after the price has risen.
 */

import type { Stopwatch } from '../../common/clock.js';
import { RateLimiter } from './rate-limiter.js';
import { RunningRate } from './running-rate.js';

export interface PriceSettings {
  /** Pins the price, and lifts the cap on sales. */
  price?: number | undefined;
  priceFloor: number;
  priceCeiling: number;
  spendsPerKey: number;
}

export interface Conditions {
  /** What the site can serve, or infinity while that is unknown. */
  requestsPerSecond: number;
  isWorkLaneCrowded: boolean;
  /** Until the next work key. */
  secondsLeftOfKey: number;
}

/** What an ordinary visitor asks of the site for one token. */
const REQUESTS_PER_VISIT = 30;
const CROWDED_FACTOR = 4;
const SUPPLY = { least: 0.5, most: 20 };
/** Above the supply, or a full queue would never raise the price. */
const SALES_FACTOR = 2;
const MEMORY_MS = 30_000;

export class Market {
  /** In tokens. The priority is the price paid. */
  readonly sales: RateLimiter;
  settings: PriceSettings;
  readonly #stopwatch: Stopwatch;
  readonly #effort = new RunningRate(MEMORY_MS);
  #supply = SUPPLY.most;
  #soldUnderKey = 0;
  #secondsLeftOfKey = Infinity;

  constructor(stopwatch: Stopwatch, settings: PriceSettings) {
    this.settings = settings;
    this.#stopwatch = stopwatch;
    const perSecond = SALES_FACTOR * this.#supply;
    this.sales = new RateLimiter(stopwatch, {
      perSecond,
      burst: 256,
      queue: 256,
      maxWaitMs: 20_000,
    });
  }

  get isPinned(): boolean {
    return this.settings.price !== undefined;
  }

  get price(): number {
    const { price, priceFloor, priceCeiling } = this.settings;
    if (price !== undefined) return price;
    if (this.#supply === 0) return priceCeiling;
    const clearing = Number((this.#effort.perSecond / this.#supply).toPrecision(2));
    return Math.min(priceCeiling, Math.max(priceFloor, Math.round(clearing)));
  }

  noteSale(tokens: number, price: number): void {
    this.#effort.add(tokens * price);
    this.#soldUnderKey += tokens;
  }

  tick({ requestsPerSecond, isWorkLaneCrowded, secondsLeftOfKey }: Conditions): void {
    if (secondsLeftOfKey > this.#secondsLeftOfKey + 60) this.#soldUnderKey = 0;
    this.#secondsLeftOfKey = secondsLeftOfKey;

    const bearable = Math.min(SUPPLY.most, requestsPerSecond / REQUESTS_PER_VISIT);
    const wanted = Math.max(SUPPLY.least, bearable / (isWorkLaneCrowded ? CROWDED_FACTOR : 1));
    // Each token that is sold will need a record, and a key has only so many.
    const room = Math.max(0, this.settings.spendsPerKey - this.#soldUnderKey);
    this.#supply = Math.min(wanted, room / Math.max(1, secondsLeftOfKey));
    this.sales.options.perSecond = SALES_FACTOR * this.#supply;
    this.#effort.tick(this.#stopwatch());
    this.sales.tick();
  }
}
