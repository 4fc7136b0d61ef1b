/** One request, from the moment it is queued until the site is done with it. */

import type { Link } from '../../common/http/chain.js';
import type { Balance } from './balance.js';
import type { QueueClass } from './classes.js';
import type { Flow } from './flow.js';
import type { Pace, Request, Route, Scope, Standing } from './route-table.js';

/**
 * A `page` is a navigation and a `client` knows tokens: both can answer a challenge. A `file` or a
 * `fetch` comes from an open page, and `other` is anything else, such as git.
 */
export type Kind = 'page' | 'client' | 'file' | 'fetch' | 'other';

export interface Holder {
  queueClass: QueueClass;
  flow: Flow;
  balance: Balance;
}

export type Way = 'toSite' | 'toVisitor';

export type Rejection = 'token-needed' | 'pass-used-up' | 'pass-busy' | 'site-busy';

/** What the policy is told of a request. It calls `start` or `turnAway` once, perhaps at once. */
export interface Demand extends Request {
  kind: Kind;
  /** A file or a fetch that says it is for one of the site's own pages. */
  isFromOpenPage?: boolean;
  circuit: Flow;
  pass?: Holder | undefined;
  /** It has just spent a token, so it is not asked for another. */
  hasToken?: boolean | undefined;
  rule: { token?: 'exempt' | 'required' | undefined; cost?: number | undefined };
  start(job: Job): void;
  turnAway(reason: Rejection): void;
  /** Ends it at the site and for the visitor. The job is already released. */
  cut(): void;
}

/** How a job reaches the policy. */
export interface Desk {
  resume(job: Job): void;
  noteWhole(job: Job): void;
  noteBuffers(job: Job): void;
  release(job: Job, isSiteDone: boolean): void;
}

export class Job {
  readonly demand: Demand;
  readonly route: Route;
  readonly #desk: Desk;
  readonly #isFull = { toSite: false, toVisitor: false };
  /** Its places in the books. */
  readonly links: Record<'open' | 'unplaced' | 'counted' | 'unconfirmed', Link<Job> | undefined> = {
    open: undefined,
    unplaced: undefined,
    counted: undefined,
    unconfirmed: undefined,
  };
  standing: Standing;
  queueClass: QueueClass = 'stranger';
  flow: Flow;
  /** What pays for it. Undefined if it is free. */
  balance: Balance | undefined;
  /** In tokens: what has been taken from the balance, and what its time has cost so far. */
  paid = 0;
  owed = 0;

  /** An `orphan` has been ended here, but the site may still be working on it. */
  state: 'new' | 'waiting' | 'open' | 'orphan' | 'done' = 'new';
  /** When it joined the queue, and later when it went to the site. */
  since = 0;
  bookedUntil = 0;
  pace: Pace = 'quick';
  expectedMs = 0;
  /** A probe that was sent after it has been answered in time. */
  isConfirmed = false;
  /** It has lasted while the site stayed healthy, so it no longer counts against the limits. */
  isParked = false;
  /** It is expected to be slow, or has turned out so. */
  isLong = false;
  isOverdue = false;
  /** Whether it holds one of the places of `--max-in-flight`. */
  isWorking = false;
  /** An orphan stays on the books at least until then. */
  keptUntil = 0;

  /** 0 until the site has answered. */
  status = 0;
  /** The answer is HTML. */
  isPage = false;
  isUploading: boolean;
  /** It got in on room that only half-sent requests have earned. */
  isOnUploadRoom = false;
  /** The visitor has gone, and the gate only waits to learn when the site is done. */
  isAbandoned = false;
  /** Sends the end of an upload, which is waiting for a turn. */
  heldBack: (() => void) | undefined;

  constructor(demand: Demand, route: Route, desk: Desk) {
    this.demand = demand;
    this.route = route;
    this.standing = demand.hasBody ? route.halfSent : route.whole;
    this.flow = demand.circuit;
    this.isUploading = demand.hasBody;
    this.#desk = desk;
  }

  /** It lasts as long as its connection does, so closing that frees what it holds. */
  get isTransfer(): boolean {
    return this.isUploading || this.status !== 0;
  }

  /** The counts that it is held to. */
  get scope(): Scope {
    return this.standing === this.route.whole ? 'whole' : 'all';
  }

  get hasFullBuffers(): boolean {
    return this.#isFull.toSite || this.#isFull.toVisitor;
  }

  /** What is going one way has filled its buffers here, or has drained. */
  setFull(way: Way, isFull: boolean): void {
    if (this.#isFull[way] === isFull) return;
    this.#isFull[way] = isFull;
    this.#desk.noteBuffers(this);
  }

  /**
   * Calls `send` when the end of an upload may go to the site. It queues again if it was slow, or
   * got in on the room of slow ones. Otherwise many could be finished at the same moment.
   */
  finishUpload(send: () => void): void {
    const mustQueue = this.isConfirmed || this.isOnUploadRoom;
    if (this.isUploading && mustQueue && this.status === 0 && this.state === 'open') {
      this.heldBack = send;
      this.#desk.resume(this);
      return;
    }
    if (this.isUploading && this.state === 'open') this.#desk.noteWhole(this);
    this.isUploading = false;
    send();
  }

  answered(status: number, isPage = false): void {
    this.status = status;
    this.isPage = isPage;
    if (this.heldBack) this.#desk.resume(this);
  }

  /** Gives up all that it holds, at any time and as often as one likes. */
  release(isSiteDone = true): void {
    this.#desk.release(this, isSiteDone);
  }
}

export function isPartOfPage({ demand: { kind } }: Job): boolean {
  return kind === 'page' || kind === 'file';
}
