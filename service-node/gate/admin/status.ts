/** Reads the counts that the gate keeps anyway, so that requests pay nothing for being watched. */

import type { Core } from '../core.js';
import { LANES, type Lane } from '../policy/classes.js';
import { Refusal } from '../refusal.js';

export const SAMPLE_MS = 1000;
const MAX_SAMPLES = 300;

/** What only the process around the gate knows. */
export interface ProcessStatus {
  circuitsClosed?: (() => number) | undefined;
  isDraining?: (() => boolean) | undefined;
}

/** Counts only: nothing here may describe one visitor. */
export type Status = ReturnType<typeof readStatus>;
export type LaneStatus = Status['lanes'][Lane];

export function readStatus(core: Core, { circuitsClosed, isDraining }: ProcessStatus) {
  const { policy, refusals, issuer, passes, stopwatch } = core;
  const { lanes, market } = policy;
  const { books, health, limits, room } = lanes.site;
  const laneStatus = (lane: Lane) => {
    const { admitted, turnedAway } = lanes.counts[lane];
    const inFlight = lanes.countedIn(lane);
    const [waiting, delayMs] = [lanes.waitingIn(lane), Math.round(lanes.delayIn(lane))];
    return { admitted, turnedAway, waiting, inFlight, delayMs };
  };
  const limiters = Object.entries({ ...policy.limiters, sales: market.sales });
  return {
    mode: policy.mode,
    engaged: policy.isEngaged,
    draining: isDraining?.() ?? false,
    limit: { value: room.limit(stopwatch()), pinned: room.pinned !== undefined },
    site: {
      strained: limits.isStrained,
      open: books.open.size,
      probes: health.probes,
      takenBack: lanes.takenBack,
    },
    /** What a new pass needs for an ordinary page. */
    tokensForPage: policy.tokensForNewPass('/'),
    price: { value: market.price, pinned: market.isPinned },
    lanes: byLane(laneStatus),
    /** The refusals that ask for a token. */
    challenges: [...refusals]
      .filter(([code]) => new Refusal(code).status === 401)
      .reduce((sum, [, count]) => sum + count, 0),
    refusals: Object.fromEntries(refusals),
    tokensSpent: { member: 0, work: 0, ...Object.fromEntries(issuer.redeemer.spent) },
    rationRefusals: Object.fromEntries(limiters.map(([name, it]) => [name, it.turnedAway])),
    passes: passes.size,
    /** The questions of `[members]`, and how many the site answered with a name. */
    logins: { ...core.members.logins.counts },
    slowTransfers: { open: books.slowTransfers.size, cutOff: lanes.slowTransfersCut },
    circuitsClosed: circuitsClosed?.() ?? 0,
    introductions: { ...core.introductions.counts },
    memoryBytes: process.memoryUsage.rss(),
  };
}

export interface Sample {
  /** The stopwatch's time, in whole milliseconds. */
  at: number;
  engaged: boolean;
  price: number;
  delayMs: Record<Lane, number>;
  /** These three are rates a second, since the sample before. */
  admitted: Record<Lane, number>;
  turnedAway: number;
  challenged: number;
}

/** The last few minutes, so that a page opened in mid-flood shows how the flood began. */
export class History {
  /** Oldest first. */
  readonly samples: Sample[] = [];
  #last: { status: Status; at: number };

  constructor(status: Status, now: number) {
    this.#last = { status, at: Math.floor(now) };
  }

  add(status: Status, now: number): void {
    const [last, at] = [this.#last, Math.floor(now)];
    if (at <= last.at) return;
    const rate = (count: (status: Status) => number): number =>
      Math.round((10_000 * (count(status) - count(last.status))) / (at - last.at)) / 10;
    this.samples.push({
      at,
      engaged: status.engaged,
      price: status.price.value,
      delayMs: byLane((lane) => status.lanes[lane].delayMs),
      admitted: byLane((lane) => rate(({ lanes }) => lanes[lane].admitted)),
      turnedAway: rate(({ lanes }) => LANES.reduce((sum, it) => sum + lanes[it].turnedAway, 0)),
      challenged: rate(({ challenges }) => challenges),
    });
    if (this.samples.length > MAX_SAMPLES) this.samples.shift();
    this.#last = { status, at };
  }
}

function byLane<Value>(read: (lane: Lane) => Value): Record<Lane, Value> {
  return { member: read('member'), work: read('work'), unverified: read('unverified') };
}
