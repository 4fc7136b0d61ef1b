/** The gate's picture of the site: what is open there, and what its probes say of it. */

import type { Stopwatch } from '../../common/clock.js';
import { Allowance } from './allowance.js';
import { LIGHT_LOAD } from './baseline.js';
import { Books } from './books.js';
import { Doubt } from './doubt.js';
import { Health, type Load, type Report } from './health.js';
import type { Job } from './job.js';
import { Limits, REBASE_MS } from './limits.js';
import { Parking } from './parking.js';
import { Room } from './room.js';
import { type Pace, type Request, type Route, RouteTable } from './route-table.js';

/** A site that is late for less than this has only paused. */
const STRAIN_AFTER_MS = 1000;
/** The longest that an orphan is kept with no probe to clear it. */
const ORPHAN_MS = { calm: 10_000, strained: 120_000 };
const MAX_UNEXPLAINED = 3;
const LEAST_SLOW_MS = 500;
const SLOW_FACTOR = 5;

/** Which limits keep somebody waiting. */
export type Wants = Record<'any' | 'all' | 'long', boolean>;

export class Site {
  readonly books = new Books();
  readonly limits = new Limits();
  readonly routes = new RouteTable();
  readonly parking = new Parking(this.books, this.limits);
  readonly allowance = new Allowance(this.books);
  readonly room = new Room(this.books, this.limits, this.allowance);
  readonly health: Health;
  wants: Wants = { any: false, all: false, long: false };
  readonly #doubt: Doubt;
  readonly #stopwatch: Stopwatch;
  readonly #onChange: () => void;
  /** Late probes that the counted requests were too few to cause. */
  #unexplained = 0;
  #queuedSince: number | undefined;

  /** `onChange` is called when a probe may have made room. */
  constructor(stopwatch: Stopwatch, onChange: () => void) {
    this.#stopwatch = stopwatch;
    this.#onChange = onChange;
    this.health = new Health(stopwatch, (report) => this.#hear(report));
    this.#doubt = new Doubt(this);
  }

  /** From here on a request is long. */
  get slowMs(): number {
    return Math.max(LEAST_SLOW_MS, SLOW_FACTOR * this.health.usualMs);
  }

  /** Its pace, and the milliseconds that it is expected to count for. */
  expect(request: Request, route: Route, now: number): [Pace, number] {
    const { usualMs } = this.health;
    if (this.parking.isIdle(route, now)) return ['quick', usualMs];
    const { slowMs } = this;
    const known =
      route.overdue > 0 ? Math.max(route.duration.ms ?? 0, 2 * slowMs) : route.duration.ms;
    const ms = this.routes.targetMs(request) ?? known;
    if (ms !== undefined) return [ms > slowMs ? 'slow' : 'quick', ms];
    const guess = route.siblings.ms;
    const isTrusted = guess !== undefined && guess <= slowMs && !this.limits.isWary(now);
    return [isTrusted ? 'quick' : 'new', guess ?? usualMs];
  }

  /** Returns the request that must end to make room, if any. */
  open(job: Job, now: number): Job | undefined {
    job.since = now;
    job.bookedUntil = now;
    job.isLong = job.pace !== 'quick';
    job.isWorking = true;
    if (this.room.pinned === undefined && this.#doubt.isDueBefore(job, now)) this.#ask(now);
    return this.books.add(job);
  }

  /** The site has finished it. */
  learn(job: Job, now: number): void {
    const ms = now - job.since;
    this.routes.learn(job.demand, job.route, ms, this.health.lateAt >= job.since);
    this.health.witnesses.note(job, ms);
  }

  tick(now: number): void {
    const { books, health, limits, room, slowMs, wants } = this;
    const keptMs = ORPHAN_MS[limits.isStrained ? 'strained' : 'calm'];
    for (const job of books.counted) {
      if (!job.isOverdue && now - job.since > slowMs) {
        books.change(job, { isOverdue: true, isLong: true });
      }
      if (job.state === 'orphan' && now - job.keptUntil > keptMs) books.remove(job);
    }
    health.tick();
    if (health.stalledMs > 0) this.#noteLate(this.#load(), now);
    limits.tick(wants.any, now);
    if (this.#doubt.isDue(wants.any, room.pinned !== undefined, now)) this.#ask(now);
  }

  /** A transfer that has been ended has most likely freed its worker. */
  #load(): Load {
    const { counted, long } = this.books;
    const ended = [...counted].filter((job) => job.state === 'orphan' && job.isTransfer).length;
    return { counted: counted.size - ended, long: Math.max(0, long - ended) };
  }

  #ask(now: number): void {
    const { health, limits } = this;
    if (health.isAsking) return;
    this.#doubt.noteAsked(now);
    this.allowance.noteAsked();
    const load = this.#load();
    // With next to nothing at the site, a delay that has lasted is what the site now takes.
    const hasLasted = limits.isStuck(now) || now - (health.lateSince ?? now) > REBASE_MS;
    health.ask(load, hasLasted && load.counted <= 1);
  }

  #hear(report: Report): void {
    const now = this.#stopwatch();
    if (report.verdict === 'late') this.#hearLate(report.load, now);
    else if (report.verdict !== 'unsure') this.#hearInTime(report, now);
    this.#onChange();
  }

  #hearInTime({ verdict, sentAt, load }: Report, now: number): void {
    const { limits, health, wants } = this;
    if (!limits.isWary(now)) this.#unexplained = 0;
    if (!health.wasUnderLoad) limits.endDrain();
    if (!limits.isStrained && verdict === 'quick') this.allowance.grow(now);
    if (limits.isStrained && verdict === 'quick') limits.noteQuick(load, wants, now);
    else if (limits.isStrained) limits.noteSlow(load, now - sentAt - health.usualMs, now);
    this.parking.confirm(sentAt, this.slowMs, now);
    // The allowance keeps the site's own queue short, so a steady flood may never make a probe late.
    const isQueued = verdict === 'slow' && wants.any && !limits.isStrained;
    this.#queuedSince = isQueued ? (this.#queuedSince ?? sentAt) : undefined;
    if (now - (this.#queuedSince ?? now) > STRAIN_AFTER_MS) this.#strain(load, 0, now);
  }

  #hearLate(load: Load, now: number): void {
    this.#noteLate(load, now);
    if (this.health.isAsking || load.counted > LIGHT_LOAD || !this.limits.isStrained) return;
    if (++this.#unexplained < MAX_UNEXPLAINED) return;
    this.#unexplained = 0;
    const parked = [...this.books.open.items()].filter((job) => job.isParked);
    this.parking.blame(parked, now);
  }

  #noteLate(load: Load, now: number): void {
    const { books, limits, health } = this;
    const lateMs = now - (health.lateSince ?? now);
    const isShared = books.open.size > 1;
    if (limits.isStrained || (lateMs >= STRAIN_AFTER_MS && isShared))
      this.#strain(load, lateMs, now);
  }

  #strain({ counted, long }: Load, lateMs: number, now: number): void {
    const { health, limits, parking } = this;
    // What a probe takes behind a crowd is no measure to steer by.
    if (!limits.isStrained && health.wasUnderLoad) limits.drain(now);
    const more = limits.isWary(now) ? 0 : parking.countAgain(now);
    limits.noteLate({ counted: counted + more, long: long + more }, lateMs, now);
  }
}
