/**
 * How far the gate runs ahead of its probes while the site is healthy. Any number of requests may be
 * open, but only so many that no probe has yet confirmed. That bounds what a flood gets in before it is noticed.
 */

import type { Books } from './books.js';
import { laneOf } from './classes.js';
import { isPartOfPage, type Job } from './job.js';
import { ROUTE_ALLOWANCE, type Standing } from './route-table.js';

const SITE = { least: 16, most: 256 };
const MOST_FOR_ROUTE = 256;
const ASK_AT = 0.6;
const MEMORY_MS = 60_000;
/** Of the least for a route this makes six, which is what a browser sends at once. */
const FLOW_SHARE = 0.75;

type Earnings = Pick<Standing, 'earned' | 'earnedAt'>;

export class Allowance {
  readonly #books: Books;
  readonly #site: Earnings = { earned: 0, earnedAt: 0 };
  /** What was unconfirmed when the present probe was sent. */
  #asked = { byStanding: new Map<Standing, number>(), byPath: new Map<string, number>() };

  constructor(books: Books) {
    this.#books = books;
  }

  forSite(now: number): number {
    return Math.max(SITE.least, left(this.#site, now));
  }

  hasRoom(job: Job, now: number): boolean {
    const { route, flow, queueClass } = job;
    // Strangers cannot use up the room of those who have paid.
    const factor = laneOf(queueClass) === 'unverified' ? 1 : 2;
    const [forRoute, forSite] = [forRouteOf(job, now), this.forSite(now)];
    if (route.unconfirmed >= factor * forRoute) return false;
    // A burst of polls and streams leaves room for pages.
    const pool = factor * forSite + (isPartOfPage(job) ? ROUTE_ALLOWANCE : 0);
    if (route.unconfirmed < ROUTE_ALLOWANCE && this.#books.pooled >= pool) return false;
    if (flow.unconfirmed.length < FLOW_SHARE * ROUTE_ALLOWANCE) return true;
    let [here, elsewhere] = [0, 0];
    for (const other of flow.unconfirmed) {
      if (other === route) here += 1;
      else if (other.unconfirmed <= ROUTE_ALLOWANCE) elsewhere += 1;
    }
    const pooled = elsewhere + Math.min(here, FLOW_SHARE * ROUTE_ALLOWANCE - 1);
    return here < FLOW_SHARE * forRoute && pooled < FLOW_SHARE * forSite;
  }

  /** Whether it is time to ask, so that nobody will have to wait for the answer. */
  isMostlyUsed(job: Job, now: number): boolean {
    const { route } = job;
    const isPooled = route.unconfirmed < ROUTE_ALLOWANCE;
    if (isPooled && this.#books.pooled >= ASK_AT * this.forSite(now)) return true;
    return route.unconfirmed >= ASK_AT * forRouteOf(job, now);
  }

  noteAsked(): void {
    const [byStanding, byPath] = [new Map<Standing, number>(), new Map<string, number>()];
    for (const { route, standing, isAbandoned, state } of this.#books.unconfirmed) {
      if (state !== 'open' || isAbandoned) continue;
      byStanding.set(standing, (byStanding.get(standing) ?? 0) + 1);
      if (standing === route.whole) byPath.set(route.path, (byPath.get(route.path) ?? 0) + 1);
    }
    this.#asked = { byStanding, byPath };
  }

  /**
   * The probe was quick. A route earns room for itself alone, so polls open no door for a slow page.
   * What all share grows by path, since anybody can add names to a poll's query.
   */
  grow(now: number): void {
    const { byStanding, byPath } = this.#asked;
    for (const [it, count] of byStanding) earn(it, Math.min(MOST_FOR_ROUTE, 2 * count), now);
    let pooled = 0;
    for (const count of byPath.values()) pooled += Math.min(ROUTE_ALLOWANCE, count);
    earn(this.#site, Math.min(SITE.most, 2 * pooled), now);
  }
}

function forRouteOf({ route, standing }: Job, now: number): number {
  return Math.max(ROUTE_ALLOWANCE, left(route.whole, now), left(standing, now));
}

function left({ earned, earnedAt }: Earnings, now: number): number {
  return earned && earned * Math.exp((earnedAt - now) / MEMORY_MS);
}

function earn(earnings: Earnings, amount: number, now: number): void {
  earnings.earned = Math.max(amount, left(earnings, now));
  earnings.earnedAt = now;
}
