/** Sizes one flood to the site, runs it through a gate that has seen no other, and sums it up. */

import { withDefaults } from '../settings/schema.js';
import { EFFORT_PER_SECOND } from '../solver-speeds.js';
import type { Clients } from './clients.js';
import type { Stream } from './load/flood.js';
import type { Arrival, Visit } from './load/visitors.js';
import { type FloodKind, MAX_FLOOD_RATE, type Plan, VISITORS, type VisitorKind } from './plan.js';
import {
  type Capacity,
  type FloodResult,
  type MeasuredPage,
  median,
  sum,
  type Visitors,
} from './report.js';
import type { SiteMeter } from './site-meter.js';
import type { TemporaryGate } from './temporary-gate.js';

/** A flood asks for this many times what the site can serve. */
const OVERLOAD = 4;
/** Where the drill was the limit, more than this share of it would flood only the drill. */
const DRILL_SHARE = 0.3;
const LEAST = { perSecond: 20, circuits: 32 };
/** If all of a flood's open requests reach the site, it has worked them off in about this time. */
const BACKLOG_SECONDS = 15;
/** Each may leave megabytes in the kernel's buffers. */
const READERS = { most: 64, perSecond: 32 };
/** The effort of about ten native cores. It buys fewer tokens at a higher price. */
const ATTACKER = { effortPerSecond: 10 * EFFORT_PER_SECOND.attackerCore, mostTokensPerSecond: 20 };
/** As many as the extension keeps in stock. */
const HOLDER_TOKENS = 8;

/** `from` and `until` are shares of the flood's length. Those who may wait longest come early. */
const ARRIVALS = {
  holder: { most: 10, from: 0.2, until: 0.9 },
  newcomer: { most: 3, from: 0.4, until: 0.8 },
  scriptless: { most: 2, from: 0.25, until: 0.35 },
};
/** Each kind of visitor takes at most this share of the site, or they would be a flood themselves. */
const HONEST_SHARE = 0.15;

const OVERLOADED = { peak: 0.9, pauseMs: 1000 };
const WATCH_MS = 50;

interface RehearsalDeps {
  plan: Plan;
  pages: MeasuredPage[];
  gate: TemporaryGate;
  clients: Clients;
  meter: SiteMeter;
}

export async function rehearse(kind: FloodKind, deps: RehearsalDeps): Promise<FloodResult> {
  const { plan, pages, gate, clients, meter } = deps;
  const streams = streamsFor(kind, pages, plan.connections);
  const arrivals = VISITORS.flatMap((visitor) => arrivalsOf(visitor, pages, plan));
  for (const arrival of arrivals) {
    if (arrival.kind === 'holder') arrival.tokens = await gate.mint(HOLDER_TOKENS);
  }
  const { price, priceFloor } = withDefaults(plan.settings);
  const earned = ATTACKER.effortPerSecond / (price ?? priceFloor);
  const perSecond = kind === 'paying' ? Math.min(earned, ATTACKER.mostTokensPerSecond) : 0;
  const longestMs = Math.max(...arrivals.map(({ atMs, patienceMs }) => atMs + patienceMs));
  const purse = { perSecond, tokens: await gate.mint(Math.ceil((perSecond * longestMs) / 1000)) };

  const { entrance, policy } = gate;
  const began = performance.now();
  let engagedAfterMs = policy.isEngaged ? 0 : undefined;
  const watch = setInterval(() => {
    if (policy.isEngaged) engagedAfterMs ??= performance.now() - began;
  }, WATCH_MS);
  meter.take();
  const order = { entrance, kind, streams, purse, arrivals, ms: 1000 * plan.floodSeconds };
  const { tally, visits, ms, efforts } = await clients
    .run('round', order)
    .finally(() => clearInterval(watch));
  const of = (visitor: VisitorKind): Visitors => sumUp(visits.filter((it) => it.kind === visitor));
  return {
    kind,
    paths: streams.map(({ path }) => path),
    ms,
    circuits: Math.min(tally.sent, sum(streams.map(({ circuits }) => circuits))),
    requests: tally,
    engagedAfterMs,
    site: meter.take(),
    visitors: { holder: of('holder'), newcomer: of('newcomer'), scriptless: of('scriptless') },
    wasSolverStarved: visits.some(({ wasStarved }) => wasStarved),
    wasDrillOverloaded: efforts.some(
      ({ peak, pauseMs }) => peak > OVERLOADED.peak || pauseMs > OVERLOADED.pauseMs,
    ),
  };
}

/** Slow readers go for the largest page, and the others for every page. */
export function streamsFor(kind: FloodKind, all: MeasuredPage[], connections: number): Stream[] {
  const isReaders = kind === 'readers';
  const pages = isReaders ? [...all].sort((a, b) => b.bytes - a.bytes).slice(0, 1) : all;
  const most = Math.min(
    isReaders ? READERS.most : Infinity,
    Math.floor(connections / pages.length),
  );
  return pages.map(({ path, capacity }) => ({
    path,
    perSecond: Math.min(rateFor(kind, capacity, pages.length), MAX_FLOOD_RATE / pages.length),
    circuits: clamp(Math.ceil(BACKLOG_SECONDS * capacity.perSecond), LEAST.circuits, most),
  }));
}

function rateFor(kind: FloodKind, { perSecond, limit }: Capacity, paths: number): number {
  // They come no faster than the site can serve them, so that only their reading is on trial.
  if (kind === 'readers') {
    return limit === 'drill' ? READERS.perSecond : clamp(perSecond / 2, 1, READERS.perSecond);
  }
  if (limit === 'drill') return (DRILL_SHARE * perSecond) / paths;
  return Math.max(OVERLOAD * perSecond, LEAST.perSecond);
}

/** They take the pages in turn, the costliest first. */
function arrivalsOf(kind: VisitorKind, all: MeasuredPage[], plan: Plan): Arrival[] {
  const { most, from, until } = ARRIVALS[kind];
  const pages = [...all].sort((a, b) => a.capacity.perSecond - b.capacity.perSecond);
  const bearable = HONEST_SHARE * plan.floodSeconds * (pages[0]?.capacity.perSecond ?? 0);
  const least = kind === 'holder' ? Math.max(2, pages.length) : 1;
  const count = clamp(Math.floor(bearable), least, most);
  const turns = Array.from({ length: count }, () => pages).flat();
  return turns.slice(0, count).map(({ path, ms }, at) => ({
    kind,
    path,
    atMs: 1000 * plan.floodSeconds * (from + ((until - from) * at) / Math.max(1, count - 1)),
    patienceMs: 1000 * plan.times.patience[kind] + ms,
    tokens: [],
  }));
}

function sumUp(visits: Visit[]): Visitors {
  const waits = visits.filter(({ trouble }) => trouble === undefined).map(({ ms }) => ms);
  return {
    tried: visits.length,
    served: waits.length,
    challenged: visits.filter(({ wasChallenged }) => wasChallenged).length,
    ...(waits.length > 0 && { waitMs: { median: median(waits), longest: Math.max(...waits) } }),
    notServed: visits.flatMap(({ path, trouble, ms }) =>
      trouble === undefined ? [] : [{ path, trouble, afterMs: ms }],
    ),
  };
}

/** `most` wins, since it is a bound. */
function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}
