/** The gate's picture of the site: what is open there, and what its probes say of it. */

import type { Stopwatch } from '../../common/clock.js';
import { Allowance } from './allowance.js';
import { Backlog } from './backlog.js';
import { LIGHT_LOAD } from './baseline.js';
import { Books } from './books.js';
import { Doubt } from './doubt.js';
import { Health, type Report } from './health.js';
import { isPartOfPage, type Job } from './job.js';
import { Limits, REBASE_MS } from './limits.js';
import { Parking } from './parking.js';
import { Pause } from './pause.js';
import { outcomeOf } from './refusals.js';
import { Room } from './room.js';
import { type Pace, type Request, type Route, RouteTable } from './route-table.js';
import { Strain } from './strain.js';
import type { Load, Occasion } from './target.js';
import { Throttle } from './throttle.js';

/** The longest that an orphan is kept with no probe to clear it. */
const ORPHAN_MS = { calm: 10_000, strained: 120_000 };
/** A site that restarts takes about this long to close its connections. */
const DROPPING_MS = 800;
const VICTIM_MS = 1000;
const MAX_UNEXPLAINED = 3;
const LEAST_SLOW_MS = 500;
const SLOW_FACTOR = 5;

export class Site {
  readonly books = new Books();
  readonly limits = new Limits();
  readonly routes = new RouteTable();
  readonly parking = new Parking(this.books, this.limits);
  readonly allowance = new Allowance(this.books);
  readonly throttle = new Throttle();
  readonly room = new Room(this.books, this.limits, this.allowance, this.throttle);
  readonly health: Health;
  backlog = new Backlog();
  readonly #doubt: Doubt;
  readonly #strain = new Strain();
  readonly #pause = new Pause();
  readonly #stopwatch: Stopwatch;
  readonly #onChange: () => void;
  /** Late probes that the counted requests were too few to cause. */
  #unexplained = 0;

  /** `onChange` is called when a probe may have made room. */
  constructor(stopwatch: Stopwatch, onChange: () => void) {
    this.#stopwatch = stopwatch;
    this.#onChange = onChange;
    this.health = new Health(stopwatch, {
      occasion: () => this.#occasion(),
      hasVictim: (path) => this.#hasVictim(path),
      noteRound: (isRefused, load) => this.throttle.noteRound(isRefused, load, stopwatch()),
      hear: (report) => this.#hear(report),
    });
    this.#doubt = new Doubt(this);
  }

  /** From here on a request is long. */
  get slowMs(): number {
    return Math.max(LEAST_SLOW_MS, SLOW_FACTOR * this.health.paths.usualMs);
  }

  /** Whether a stall is taken for the site's own, and waited out. */
  isPaused(now: number): boolean {
    return !this.limits.isStrained && this.#pause.isExcused(this.health.lateSince, now);
  }

  /** Its pace, and the milliseconds that it is expected to count for. */
  expect(request: Request, route: Route, now: number): [Pace, number] {
    const { usualMs } = this.health.paths;
    if (this.parking.isIdle({ route, standing: route.whole }, now)) return ['quick', usualMs];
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
    this.throttle.noteSent();
    job.isOnUploadRoom = !this.room.isScarce && this.allowance.needsUploadRoom(job, now);
    if (this.room.pinned === undefined && this.#doubt.isDueBefore(job, now)) this.#ask(now);
    return this.books.add(job);
  }

  noteAnswer(job: Job, now: number): void {
    const outcome = outcomeOf(job.status);
    this.health.refusals.note(job, now);
    this.throttle.noteAnswer(outcome);
    if (outcome === 'shed' && this.#doubt.isDueAfterRefusal(now)) this.#ask(now);
  }

  /** The site has finished it. */
  learn(job: Job, now: number): void {
    const ms = now - job.since;
    this.routes.learn(job.demand, job.route, ms, this.health.lateAt >= job.since);
    this.health.paths.witnesses.note(job, ms);
  }

  tick(now: number): void {
    const { books, health, limits, room, slowMs, backlog } = this;
    const keptMs = ORPHAN_MS[limits.isStrained ? 'strained' : 'calm'];
    for (const job of books.counted) {
      if (!job.isOverdue && now - job.since > slowMs) {
        // With no room among the long ones it keeps its place, or a flood could pass for quick and pile up.
        const isLong = job.isLong || !limits.isStrained || books.long < limits.long;
        books.change(job, { isOverdue: true, isLong });
      }
      if (job.state === 'orphan' && now - job.keptUntil > keptMs) books.remove(job);
    }
    health.tick();
    const isStalled = health.stalledMs > 0 && !this.isPaused(now);
    const isShown =
      isStalled && this.#strain.isShownByStall(now - (health.lateSince ?? now), backlog.waiting);
    const isDropping = isStalled && health.isOutOfConnections && health.stalledMs > DROPPING_MS;
    const isSwamped = !room.isScarce && this.#strain.isShownByQueue(backlog, books.counted.size);
    if (isShown || isDropping || isSwamped || (isStalled && limits.isStrained))
      this.#noteFull(this.#load(), now);
    const isWanted = backlog.waiting > 0;
    this.throttle.tick(isWanted, room.isEngaged, now);
    limits.tick(isWanted, health.paths.wasUnderLoad, now);
    if (this.#doubt.isDue(isWanted, room.pinned !== undefined, now)) this.#ask(now);
  }

  /** A transfer that has been ended has most likely freed its worker. */
  #load(): Load {
    const { counted, long, open } = this.books;
    const ended = [...counted].filter((job) => job.state === 'orphan' && job.isTransfer).length;
    return { open: open.size, counted: counted.size - ended, long: Math.max(0, long - ended) };
  }

  #ask(now: number): void {
    if (this.health.isAsking) return;
    this.#doubt.noteAsked(now);
    this.allowance.noteAsked();
    this.health.ask();
  }

  #occasion(): Occasion {
    const { health, limits, backlog } = this;
    const [load, now, { isStrained }] = [this.#load(), this.#stopwatch(), limits];
    if (!isStrained && health.lateSince === undefined)
      this.#pause.noteAsked(this.books.open.items(), this.slowMs);
    const hasLasted = limits.isStuck(now) || now - (health.lateSince ?? now) > REBASE_MS;
    const isLight = isStrained
      ? limits.long === 1 && load.counted - load.long <= LIGHT_LOAD
      : load.counted <= LIGHT_LOAD && backlog.waiting === 0;
    return {
      load,
      isStrained,
      isSqueezed: isStrained && limits.long <= Math.max(1, load.long / 2),
      maySettle: isLight,
      mayRebase: hasLasted && load.counted <= 1,
    };
  }

  /** A poll is meant to wait. A page, a page's file and what has always been quick are not. */
  #hasVictim(path: string): boolean {
    const now = this.#stopwatch();
    if (this.backlog.longestPageMs > VICTIM_MS) return true;
    return [...this.books.counted].some((job) => {
      const { demand, route, state, isTransfer, isOverdue, since } = job;
      if (state !== 'open' || isTransfer || !isOverdue || now - since < VICTIM_MS) return false;
      // Those who ask for the front page share its expired cache.
      if (path === '/' && demand.target === path) return false;
      const ms = route.duration.ms;
      if (isPartOfPage(job)) return (ms ?? 0) <= this.slowMs;
      return (ms ?? Infinity) <= this.slowMs && !route.hasWaited;
    });
  }

  #hear(report: Report): void {
    const { verdict, sentAt, isAmple, load, hasSettled } = report;
    const { limits, backlog } = this;
    const now = this.#stopwatch();
    const isShown =
      !this.isPaused(now) && this.#strain.isShownByRound(verdict, sentAt, backlog.waiting, now);
    if (hasSettled) limits.forgive(now);
    if (verdict === 'late') {
      if (limits.isStrained || isShown) this.#noteFull(load, now);
      if (report.isShed) limits.noteRefused(load);
      if (limits.isStrained && load.counted <= LIGHT_LOAD) this.#noteUnexplained(now);
    } else {
      this.#pause.noteInTime(now);
      if (!limits.isWary(now)) this.#unexplained = 0;
      if (!limits.isStrained && verdict === 'quick' && isAmple) this.allowance.grow(now);
      if (limits.isStrained && verdict === 'quick') limits.noteQuick(report, backlog, now);
      else if (limits.isStrained) limits.noteSlow(report, now);
      else if (isShown) this.#noteFull(load, now);
      this.parking.confirm(sentAt, this.slowMs, now);
    }
    this.#onChange();
  }

  #noteUnexplained(now: number): void {
    if (++this.#unexplained < MAX_UNEXPLAINED) return;
    this.#unexplained = 0;
    const parked = [...this.books.open.items()].filter((job) => job.isParked);
    this.parking.blame(parked, now);
  }

  #noteFull({ open, counted, long }: Load, now: number): void {
    const { books, health, limits, parking } = this;
    if (!limits.isStrained && books.open.size < 2) return;
    const more = limits.isWary(now) ? 0 : parking.countAgain(now);
    const lateMs = now - (health.lateSince ?? now);
    limits.noteLate({ open, counted: counted + more, long: long + more }, lateMs, now);
  }
}
