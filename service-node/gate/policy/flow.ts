/** Whom time at the site is booked to: a pass, else a circuit, else a connection. */

import type { Route, Scope } from './route-table.js';

interface Unconfirmed {
  route: Route;
  scope: Scope;
}

const MEMORY_MS = 30_000;

export class Flow {
  /** Its requests that no probe has confirmed. */
  readonly unconfirmed: Unconfirmed[] = [];
  /** Its requests that count against the limits, and the long ones among them. */
  counted = 0;
  long = 0;
  working = 0;
  waiting = 0;
  /** When it last had a request that counted. */
  servedAt = -Infinity;
  #usedMs = 0;
  #bookedAt = 0;

  /** Time at the site, in which the past fades away. */
  usedMs(now: number): number {
    return this.#usedMs && this.#usedMs * Math.exp((this.#bookedAt - now) / MEMORY_MS);
  }

  book(milliseconds: number, now: number): void {
    this.#usedMs = Math.max(0, this.usedMs(now) + milliseconds);
    this.#bookedAt = now;
  }
}
