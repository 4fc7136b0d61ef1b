/** Moves the times in a site's response headers from the host's clock to the one that is shown. */

import type { Clock } from '../clock.js';
import type { SiteClocks } from './site-clocks.js';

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
  /** Where each expiry was moved to, and the `Date` that it first came with. Oldest first. */
  readonly #expiries = new Map<string, { moved: string; date: number }>();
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
   * "An hour from now" keeps its distance from `Date`. A fixed time must stay fixed, or the distance
   * would count the host's seconds. It shows itself by coming again with a later `Date`.
   */
  #moved(site: string, text: string, date: number): string {
    const distance = secondsIn(text) - date;
    if (Number.isNaN(distance)) return text;
    const key = `${site} ${distance + date}`;
    const earlier = this.#expiries.get(key);
    if (earlier && Math.abs(earlier.date - date) > 1) return earlier.moved;

    const isWholeDays = Math.abs(distance - Math.round(distance / DAY) * DAY) <= 1;
    const isRelative = Math.abs(distance) <= NEAR_SECONDS || isWholeDays;
    const moved = isRelative ? httpDate(this.#clocks(site).now() + distance) : text;
    if (earlier === undefined) {
      const [oldest] = this.#expiries.keys();
      if (oldest && this.#expiries.size >= MAX_REMEMBERED) this.#expiries.delete(oldest);
      this.#expiries.set(key, { moved, date });
    }
    return moved;
  }
}

/** NaN unless it is a date. `Date.parse` would make one of `0` or `120`. */
function secondsIn(text: string): number {
  return /\d:\d\d:\d\d (GMT|UTC|\+0000)/.test(text) ? Date.parse(text) / 1000 : Number.NaN;
}

function httpDate(seconds: number): string {
  return new Date(seconds * 1000).toUTCString();
}
