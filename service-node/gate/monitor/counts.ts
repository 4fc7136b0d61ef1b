/** The gate's running totals at one moment. Nothing here describes one visitor. */

import { byLane, LANES, type Lane } from '../policy/classes.js';
import type { Policy } from '../policy/policy.js';
import { Refusal, type RefusalCode } from '../refusal.js';
import type { WaitingRoom } from '../waiting/waiting-room.js';

/** By name, since a 304 or a 404 has no type. */
const FILE =
  /^[^?]*\.(?:css|m?js|map|wasm|png|jpe?g|gif|webp|avif|svg|ico|woff2?|[ot]tf|mp[34]|webm|ogg|txt|webmanifest)(?:\?|$)/i;

/** All that a request pays for being watched is one addition as it comes, and `noteAnswer`. */
export class Tally {
  requests = 0;
  /** The site's responses below status 500, and the others. */
  answered = 0;
  errors = 0;
  /** Of those answered, the ones that a front server can send when the application has gone. */
  files = 0;

  noteAnswer(target: string, status: number): void {
    if (status >= 500) this.errors += 1;
    else this.answered += 1;
    if (status < 500 && FILE.test(target)) this.files += 1;
  }
}

export interface Sources {
  policy: Policy;
  refusals: Map<RefusalCode, number>;
  waitingRoom: Pick<WaitingRoom, 'counts'>;
  tally: Tally;
}

export interface Counts {
  /** By the stopwatch. */
  at: number;
  requests: number;
  answered: number;
  /** The same, without styles, scripts, images and the like. */
  answeredByApplication: number;
  /** Requests that the site answered with an error, or not at all. */
  failed: number;
  admitted: Record<Lane, number>;
  /** The refusals that ask for a token. */
  challenged: number;
  /** All refusals but those for a fault of the site's, the store's or the gate's. */
  refused: number;
  refusals: Partial<Record<RefusalCode, number>>;
  tickets: number;
  leftLine: number;
  /** Not a total: whether a request is in a queue. */
  isAnyoneQueued: boolean;
}

const FAULTS: RefusalCode[] = ['site-down', 'site-slow', 'store-failed', 'gate-failed'];

export const isFault = (code: string): boolean => FAULTS.some((fault) => fault === code);

export function readCounts({ policy, refusals, waitingRoom, tally }: Sources, at: number): Counts {
  const { lanes } = policy;
  const sum = (isWanted: (code: RefusalCode) => boolean): number =>
    [...refusals].reduce((total, [code, count]) => total + (isWanted(code) ? count : 0), 0);
  return {
    at,
    requests: tally.requests,
    answered: tally.answered,
    answeredByApplication: tally.answered - tally.files,
    failed: tally.errors + sum((code) => code === 'site-down' || code === 'site-slow'),
    admitted: byLane((lane) => lanes.counts[lane].admitted),
    challenged: sum((code) => new Refusal(code).status === 401),
    refused: sum((code) => !isFault(code)),
    refusals: Object.fromEntries(refusals),
    tickets: waitingRoom.counts.tickets,
    leftLine: waitingRoom.counts.admitted,
    isAnyoneQueued: LANES.some((lane) => lanes.waitingIn(lane) > 0),
  };
}

/** A span under a second counts as a second, or one request could look like a thousand a second. */
export function perSecond(from: Counts, to: Counts, read: (counts: Counts) => number): number {
  return Math.round((10_000 * (read(to) - read(from))) / Math.max(1000, to.at - from.at)) / 10;
}

const KEPT = 20;

/** The counts of the last few seconds. */
export class Recent {
  /** Oldest first, and never empty. */
  readonly all: [Counts, ...Counts[]];

  constructor(first: Counts) {
    this.all = [first];
  }

  get latest(): Counts {
    return this.all.at(-1) ?? this.all[0];
  }

  add(counts: Counts): void {
    if (this.all.push(counts) > KEPT) this.all.shift();
  }

  /** The last that were taken by `time`, or else the oldest. */
  at(time: number): Counts {
    return this.all.findLast(({ at }) => at <= time) ?? this.all[0];
  }
}
