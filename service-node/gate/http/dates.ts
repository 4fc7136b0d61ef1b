/** Moves the times in a site's response headers from the host's clock to the one that is shown. */

import { type LRU, lru } from 'tiny-lru';
import type { Clock } from '../../common/clock.js';
import type { SiteClocks } from '../site-clocks.js';

/** Gives a header's new value, or undefined to drop it. `name` is in lower case. */
export type MaskHeader = (name: string, value: string) => string | undefined;

const DAY = 86_400;
/** Browsers keep no cookie for longer. */
const NEAR_SECONDS = 400 * DAY;
const MAX_REMEMBERED = 4096;
const COOKIE_EXPIRY = /(;\s*expires\s*=\s*)([^;]*)/i;

export class DateMask {
  readonly #clocks: SiteClocks;
  readonly #host: Clock;
  /** The `Date` that each expiry, and each distance from it, first came with. */
  readonly #expiries = lru<number>(MAX_REMEMBERED);
  readonly #distances = lru<number>(MAX_REMEMBERED);
  #latest = { time: 0, text: '' };

  constructor(clocks: SiteClocks, host: Clock) {
    this.#clocks = clocks;
    this.#host = host;
  }

  /** The shown time, for a `Date` header. */
  now(site: string): string {
    const time = this.#clocks(site).now();
    if (time !== this.#latest.time) this.#latest = { time, text: httpDate(time) };
    return this.#latest.text;
  }

  /** For one response, whose own `Date` is `siteDate`. */
  forResponse(site: string, siteDate: string | undefined): MaskHeader {
    const date = (): number => secondsIn(siteDate ?? '') || this.#host();
    return (name, value) => {
      switch (name) {
        case 'date':
          return this.now(site);
        case 'expires':
        case 'retry-after':
          return this.#moved(site, value, date());
        case 'set-cookie':
          return value.replace(
            COOKIE_EXPIRY,
            (_, before: string, time: string) => before + this.#moved(site, time, date()),
          );
        case 'last-modified':
          // It comes back in conditional requests, so it cannot be moved. "Now" is no use there anyway.
          return Math.abs(date() - secondsIn(value)) <= 1 ? undefined : value;
        default:
          return value;
      }
    };
  }

  /**
   * "An hour from now" keeps its distance from `Date`. A fixed time must stay as it is, or the distance
   * would count the host's seconds. Whichever of the two comes again with another `Date` tells which it is.
   */
  #moved(site: string, text: string, date: number): string {
    const distance = secondsIn(text) - date;
    if (Number.isNaN(distance)) return text;
    const isSameTime = recurs(this.#expiries, date + distance, date);
    const isSameDistance = recurs(this.#distances, distance, date);
    const isWholeDays = Math.abs(distance - Math.round(distance / DAY) * DAY) <= 1;
    const isFixed =
      (isSameTime && !isSameDistance) || !(Math.abs(distance) <= NEAR_SECONDS || isWholeDays);
    return isFixed ? text : httpDate(this.#clocks(site).now() + distance);
  }
}

/** Whether `value` has come with another date before. */
function recurs(seen: LRU<number>, value: number, date: number): boolean {
  const first = seen.get(value);
  if (first !== undefined) return Math.abs(first - date) > 1;
  seen.set(value, date);
  return false;
}

/** NaN unless it is a date. `Date.parse` would make one of `0` or `120`. */
function secondsIn(text: string): number {
  return /\d:\d\d:\d\d (GMT|UTC|\+0000)/.test(text) ? Date.parse(text) / 1000 : Number.NaN;
}

function httpDate(seconds: number): string {
  return new Date(seconds * 1000).toUTCString();
}
