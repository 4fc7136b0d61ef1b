/** What requests have taken, by route, so that the gate can tell what the next one will take. */

import { lru } from 'tiny-lru';

/** `new` is a route that has never been answered. */
export const PACES = ['quick', 'new', 'slow'] as const;
export type Pace = (typeof PACES)[number];

/** Whether half-sent requests are left out of a count. */
export type Scope = 'whole' | 'all';

export interface Request {
  method: string;
  target: string;
  hasBody: boolean;
}

/** A route's requests up to this many share the site's allowance. More need the route's own. */
export const ROUTE_ALLOWANCE = 8;
const [MAX_ROUTES, MAX_TARGETS, MAX_FOLDERS] = [4096, 4096, 1024];
const MAX_KEY = 160;
const SMOOTHING = 0.25;

/** A running mean. Time in the site's own queue says nothing of a route, so it is soon forgotten. */
class Duration {
  ms: number | undefined;
  #isInflated = false;

  add(ms: number, isInflated: boolean): void {
    if (this.ms === undefined || (this.#isInflated && (ms < this.ms || !isInflated))) {
      this.ms = ms;
      this.#isInflated = isInflated;
    } else if (!isInflated || ms < this.ms) {
      this.ms += SMOOTHING * (ms - this.ms);
    }
  }
}

/** What a route's requests have been shown to do without harm. */
export class Standing {
  /** Confirmed and still open, and the most that have been. */
  confirmed = 0;
  mostConfirmed = 0;
  /** The unconfirmed requests that they have earned room for, as of `earnedAt`. */
  earned = 0;
  earnedAt = 0;
}

/** Requests with the same method, path and names in the query, whatever their ids and values. */
export class Route {
  /** The method and the path, without the query. */
  readonly path: string;
  readonly duration = new Duration();
  /** What the first request took on each route in its folder. */
  readonly siblings: Duration;
  /** Half-sent requests say nothing of what the site does with whole ones. */
  readonly whole = new Standing();
  readonly halfSent = new Standing();
  readonly unconfirmed: Record<Scope, number> = { whole: 0, all: 0 };
  /** Counted, and open for longer than a quick request takes. */
  overdue = 0;
  /** A request has gone unanswered for long while the site was healthy, as a poll does. */
  hasWaited = false;
  /** Its requests have had to be ended in a stall. */
  blamedAt = -Infinity;

  constructor(path: string, siblings: Duration) {
    this.path = path;
    this.siblings = siblings;
  }

  get hasLasted(): boolean {
    return this.whole.mostConfirmed + this.halfSent.mostConfirmed > 0;
  }
}

export class RouteTable {
  readonly #routes = lru<Route>(MAX_ROUTES);
  readonly #targets = lru<Duration>(MAX_TARGETS);
  readonly #folders = lru<Duration>(MAX_FOLDERS);

  find(request: Request): Route | undefined {
    return this.#routes.get(routeKeyOf(request));
  }

  routeOf(request: Request): Route {
    const key = routeKeyOf(request);
    let route = this.#routes.get(key);
    if (route === undefined) {
      const path = key.replace(/\?.*/s, '');
      const folder = path.replace(/[^/]*$/, '');
      const siblings = this.#folders.get(folder) ?? new Duration();
      this.#folders.set(folder, siblings);
      route = new Route(path, siblings);
      this.#routes.set(key, route);
    }
    return route;
  }

  /** What this very target has taken. One slow query must not make all of its route look slow. */
  targetMs(request: Request): number | undefined {
    return this.#targets.get(keyOf(request))?.ms;
  }

  learn(request: Request, route: Route, ms: number, isInflated: boolean): void {
    if (route.duration.ms === undefined) route.siblings.add(ms, isInflated);
    route.duration.add(ms, isInflated);
    if (request.hasBody || request.target.length > MAX_KEY) return;
    const key = keyOf(request);
    let duration = this.#targets.get(key);
    if (duration === undefined) {
      duration = new Duration();
      this.#targets.set(key, duration);
    }
    duration.add(ms, isInflated);
  }
}

function routeKeyOf(request: Request): string {
  return keyOf(request)
    .replace(/=[^&]*/g, '')
    .replace(/[\w-]+/g, (word) => (/\d/.test(word) ? '#' : word));
}

function keyOf({ method, target, hasBody }: Request): string {
  return `${method}${hasBody ? '+' : ' '}${target.slice(0, MAX_KEY + 1)}`;
}
