/**
 * The price of work tokens. Each needs a record when it is spent, so only so many can be sold in a
 * second, and the price is the effort that is being paid, divided by that number. Sales are capped too,
 * best price first, since a quote stays good for minutes after the price has risen.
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

const MOST_A_SECOND = 20;
/** Above the supply, or a full queue would never raise the price. */
const SALES_FACTOR = 2;
const MEMORY_MS = 30_000;

export class Market {
  /** In tokens. The priority is the price paid. */
  readonly sales: RateLimiter;
  settings: PriceSettings;
  readonly #stopwatch: Stopwatch;
  readonly #effort = new RunningRate(MEMORY_MS);
  #supply = MOST_A_SECOND;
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

  /** The effort that adds one token's worth to a pass. It needs no record that outlasts its quote. */
  get faceValue(): number {
    return this.settings.price ?? this.settings.priceFloor;
  }

  get price(): number {
    const { price, priceFloor, priceCeiling } = this.settings;
    if (price !== undefined) return price;
    if (this.#supply === 0) return priceCeiling;
    const clearing = Number((this.#effort.perSecond / this.#supply).toPrecision(2));
    return Math.min(priceCeiling, Math.max(priceFloor, Math.round(clearing)));
  }

  /** The effort that has lately been paid, which sets the price. */
  get demand(): number {
    return this.#effort.total;
  }

  addDemand(effort: number): void {
    this.#effort.add(effort);
  }

  noteSale(tokens: number, price: number): void {
    this.addDemand(tokens * price);
    this.#soldUnderKey += tokens;
  }

  tick(secondsLeftOfKey: number): void {
    if (secondsLeftOfKey > this.#secondsLeftOfKey + 60) this.#soldUnderKey = 0;
    this.#secondsLeftOfKey = secondsLeftOfKey;

    // Each token that is sold will need a record, and a key has only so many.
    const room = Math.max(0, this.settings.spendsPerKey - this.#soldUnderKey);
    this.#supply = Math.min(MOST_A_SECOND, room / Math.max(1, secondsLeftOfKey));
    this.sales.options.perSecond = SALES_FACTOR * this.#supply;
    this.#effort.tick(this.#stopwatch());
    this.sales.tick();
  }
}
