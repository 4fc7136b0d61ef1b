/** Reads the counts that the gate keeps anyway, so that requests pay nothing for being watched. */

import { engineInUse } from '../../common/native.js';
import type { Core } from '../core.js';
import { type Counts, perSecond } from '../monitor/counts.js';
import { byLane, LANES, type Lane } from '../policy/classes.js';
import { EFFORT_PER_SECOND } from '../solver-speeds.js';
import { MINIMUM_WAIT_SECONDS } from '../waiting/ticket-queue.js';
import { judge, type Verdict } from './verdict.js';

export const SAMPLE_MS = 1000;
const MAX_SAMPLES = 300;
const RATE_MS = 10_000;

/** What only the process around the gate knows. */
export interface ProcessStatus {
  circuitsClosed?: (() => number) | undefined;
  isDraining?: (() => boolean) | undefined;
}

/** Counts only: nothing here may describe one visitor. */
export type Status = ReturnType<typeof readStatus>;
export type LaneStatus = Status['lanes'][Lane];

export function readStatus(core: Core, { circuitsClosed, isDraining }: ProcessStatus) {
  const { policy, refusals, issuer, passes, monitor } = core;
  const { lanes, market } = policy;
  const { books, health, limits, room } = lanes.site;
  const laneStatus = (lane: Lane) => {
    const { admitted, turnedAway } = lanes.counts[lane];
    const inFlight = lanes.countedIn(lane);
    const [waiting, delayMs] = [lanes.waitingIn(lane), Math.round(lanes.delayIn(lane))];
    return { admitted, turnedAway, waiting, inFlight, delayMs };
  };
  const limiters = Object.entries({ ...policy.limiters, sales: market.sales });
  const now = monitor.counts();
  const before = monitor.recent.at(now.at - RATE_MS);
  const rates = ratesOver(before, now);
  const draining = isDraining?.() ?? false;
  const line = core.waitingRoom.line;
  // Nobody has a place in the line before the least wait is over, so those are counted by their tickets.
  const early = now.tickets - monitor.recent.at(now.at - 1000 * MINIMUM_WAIT_SECONDS).tickets;
  return {
    verdict: verdictOn(core, draining, before, now),
    /** In seconds, and null if there is no way in. */
    newcomerWait: newcomerWait(core, line.seconds),
    line: { waiting: line.count + early, isLonger: line.isFull, admitted: now.leftLine },
    rates,
    flood: monitor.floods.current ?? null,
    lastFlood: monitor.floods.last ?? null,
    floods: monitor.floods.count,
    startedAt: monitor.started.time,
    uptimeSeconds: Math.floor((now.at - monitor.started.at) / 1000),
    requests: now.requests,
    mode: policy.mode,
    engaged: policy.isEngaged,
    draining,
    limit: { value: room.limit(now.at), pinned: room.pinned !== undefined },
    store: { writes: monitor.store.problem === undefined },
    site: {
      state: monitor.site.state,
      answered: now.answered,
      failed: now.failed,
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
    challenges: now.challenged,
    refusals: Object.fromEntries(refusals),
    tokensSpent: { member: 0, work: 0, ...Object.fromEntries(issuer.redeemer.spent) },
    rationRefusals: Object.fromEntries(limiters.map(([name, it]) => [name, it.turnedAway])),
    passes: passes.size,
    /** The questions of `[members]`, and how many the site answered with a name. */
    logins: { ...core.members.logins.counts },
    slowTransfers: { open: books.slowTransfers.size, cutOff: lanes.slowTransfersCut },
    circuitsClosed: circuitsClosed?.() ?? 0,
    introductions: { ...core.introductions.counts },
    /** Which build checks and issues tokens. */
    engine: engineInUse(),
    memoryBytes: process.memoryUsage.rss(),
  };
}

function ratesOver(from: Counts, to: Counts) {
  const rate = (read: (counts: Counts) => number): number => perSecond(from, to, read);
  return {
    requests: rate(({ requests }) => requests),
    served: rate(({ answered }) => answered),
    failed: rate(({ failed }) => failed),
    refused: rate(({ refused }) => refused),
    challenged: rate(({ challenged }) => challenged),
    admitted: byLane((lane) => rate(({ admitted }) => admitted[lane])),
    leftLine: rate(({ leftLine }) => leftLine),
  };
}

function verdictOn(
  { policy, monitor }: Core,
  isDraining: boolean,
  from: Counts,
  to: Counts,
): Verdict {
  const { mode, modeSince, alarm } = policy;
  return judge({
    mode,
    modeSince: monitor.timeOf(modeSince),
    alarm: alarm && { since: monitor.timeOf(alarm.since), cause: alarm.cause },
    flood: monitor.floods.current,
    isDraining,
    site: monitor.site.state,
    siteProblem: monitor.site.problem,
    siteFault: monitor.site.fault,
    siteRates: {
      answered: perSecond(from, to, (counts) => counts.answeredByApplication),
      failed: perSecond(from, to, ({ failed }) => failed),
    },
    storeProblem: monitor.store.problem,
  });
}

/** Until the front page is sent to the site. Tor's own round trips come on top. */
function newcomerWait({ policy, monitor }: Core, lineSeconds: number) {
  const { lanes, market, isEngaged } = policy;
  const rounded = (seconds: number): number | null =>
    seconds < Infinity && !monitor.site.problem ? Math.round(10 * seconds) / 10 : null;
  if (!isEngaged) {
    const queued = rounded(policy.mode === 'open' ? 0 : lanes.delayIn('unverified') / 1000);
    return { withScript: queued, withoutScript: queued };
  }
  const effort = policy.tokensForNewPass('/') * market.faceValue;
  const solving = monitor.store.problem ? Infinity : effort / EFFORT_PER_SECOND.browserCore;
  const { work, waited } = lanes.site.backlog.delays;
  return {
    withScript: rounded(solving + work.quick / 1000),
    withoutScript: rounded(lineSeconds + waited.quick / 1000),
  };
}

export interface Sample {
  /** The stopwatch's time, in whole milliseconds. */
  at: number;
  engaged: boolean;
  isSiteDown: boolean;
  price: number;
  wait: Status['newcomerWait'];
  delayMs: Record<Lane, number>;
  /** The rest are rates a second, since the sample before. */
  requests: number;
  served: number;
  failed: number;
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
      isSiteDown: status.site.state === 'down',
      price: status.price.value,
      wait: status.newcomerWait,
      delayMs: byLane((lane) => status.lanes[lane].delayMs),
      requests: rate(({ requests }) => requests),
      served: rate(({ site }) => site.answered),
      failed: rate(({ site }) => site.failed),
      admitted: byLane((lane) => rate(({ lanes }) => lanes[lane].admitted)),
      turnedAway: rate(({ lanes }) => LANES.reduce((sum, it) => sum + lanes[it].turnedAway, 0)),
      challenged: rate(({ challenges }) => challenges),
    });
    if (this.samples.length > MAX_SAMPLES) this.samples.shift();
    this.#last = { status, at };
  }
}
