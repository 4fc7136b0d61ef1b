/**
 * How far the gate runs ahead of its probes while the site is healthy. Any number of requests may be
 * open, but only so many that no probe has yet confirmed. That bounds what a flood gets in before it is noticed.
 */

import type { Books } from './books.js';
import { laneOf } from './classes.js';
import { isPartOfPage, type Job } from './job.js';
import { ROUTE_ALLOWANCE, type Route, type Scope, type Standing } from './route-table.js';

const SITE = { least: 16, most: 256 };
const MOST_FOR_ROUTE = 256;
const ASK_AT = 0.6;
const MEMORY_MS = 60_000;
/** Of the least for a route this makes six, which is what a browser sends at once. */
const FLOW_SHARE = 0.75;

type Earnings = Pick<Standing, 'earned' | 'earnedAt'>;

export class Allowance {
  readonly #books: Books;
  readonly #site: Record<Scope, Earnings> = {
    whole: { earned: 0, earnedAt: 0 },
    all: { earned: 0, earnedAt: 0 },
  };
  /** What was unconfirmed when the present probe was sent. */
  #asked: Pick<Job, 'route' | 'standing' | 'scope'>[] = [];

  constructor(books: Books) {
    this.#books = books;
  }

  forSite(scope: Scope, now: number): number {
    return Math.max(SITE.least, left(this.#site[scope], now));
  }

  /** An upload may be whole at any moment, so it waits while whole requests do. */
  hasRoom(job: Job, now: number): boolean {
    if (!this.#fits(job, 'whole', 'whole', now)) return false;
    return job.scope === 'whole' || this.#fits(job, 'all', 'all', now);
  }

  needsUploadRoom(job: Job, now: number): boolean {
    return job.scope === 'all' && !this.#fits(job, 'all', 'whole', now);
  }

  /** Whether it is time to ask, so that nobody will have to wait for the answer. */
  isMostlyUsed({ route, scope }: Job, now: number): boolean {
    const isPooled = route.unconfirmed[scope] < ROUTE_ALLOWANCE;
    if (isPooled && this.#books.pooled[scope] >= ASK_AT * this.forSite(scope, now)) return true;
    return route.unconfirmed[scope] >= ASK_AT * forRouteOf(route, scope, now);
  }

  noteAsked(): void {
    this.#asked = [...this.#books.unconfirmed]
      .filter(({ state, isAbandoned }) => state === 'open' && !isAbandoned)
      .map(({ route, standing, scope }) => ({ route, standing, scope }));
  }

  /**
   * The probe was quick. A route earns room for itself alone, so polls open no door for a slow page.
   * What all share grows by path, since anybody can add names to a poll's query.
   */
  grow(now: number): void {
    for (const [standing, count] of tally(this.#asked.map((it) => it.standing))) {
      earn(standing, Math.min(MOST_FOR_ROUTE, 2 * count), now);
    }
    for (const scope of ['whole', 'all'] as const) {
      const asked = this.#asked.filter((it) => scope === 'all' || it.scope === scope);
      let pooled = 0;
      for (const count of tally(asked.map((it) => it.route.path)).values()) {
        pooled += Math.min(ROUTE_ALLOWANCE, count);
      }
      earn(this.#site[scope], Math.min(SITE.most, 2 * pooled), now);
    }
  }

  /** Whether it fits beside the requests in `counted`, in the room that those in `earned` have earned. */
  #fits(job: Job, counted: Scope, earned: Scope, now: number): boolean {
    const { route, flow, queueClass } = job;
    // Strangers cannot use up the room of those who have paid.
    const factor = laneOf(queueClass) === 'unverified' ? 1 : 2;
    const [forRoute, forSite] = [forRouteOf(route, earned, now), this.forSite(earned, now)];
    const unconfirmed = route.unconfirmed[counted];
    if (unconfirmed >= factor * forRoute) return false;
    // A burst of polls and streams leaves room for pages.
    const pool = factor * forSite + (isPartOfPage(job) ? ROUTE_ALLOWANCE : 0);
    if (unconfirmed < ROUTE_ALLOWANCE && this.#books.pooled[counted] >= pool) return false;
    if (flow.unconfirmed.length < FLOW_SHARE * ROUTE_ALLOWANCE) return true;
    let [here, elsewhere] = [0, 0];
    for (const other of flow.unconfirmed) {
      if (counted === 'whole' && other.scope !== 'whole') continue;
      if (other.route === route) here += 1;
      else if (other.route.unconfirmed[counted] <= ROUTE_ALLOWANCE) elsewhere += 1;
    }
    const pooled = elsewhere + Math.min(here, FLOW_SHARE * ROUTE_ALLOWANCE - 1);
    return here < FLOW_SHARE * forRoute && pooled < FLOW_SHARE * forSite;
  }
}

function forRouteOf({ whole, halfSent }: Route, scope: Scope, now: number): number {
  return Math.max(ROUTE_ALLOWANCE, left(whole, now), scope === 'all' ? left(halfSent, now) : 0);
}

function tally<Item>(items: Item[]): Map<Item, number> {
  const counts = new Map<Item, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

function left({ earned, earnedAt }: Earnings, now: number): number {
  return earned && earned * Math.exp((earnedAt - now) / MEMORY_MS);
}

function earn(earnings: Earnings, amount: number, now: number): void {
  earnings.earned = Math.max(amount, left(earnings, now));
  earnings.earnedAt = now;
}
