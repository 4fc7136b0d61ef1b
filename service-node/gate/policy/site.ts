/** The gate's picture of the site: what is open there, whether it has room, and when to ask it. */

import type { Stopwatch } from '../../common/clock.js';
import { Allowance } from './allowance.js';
import { LIGHT_LOAD } from './baseline.js';
import { Books } from './books.js';
import { Health, type Load, type Report } from './health.js';
import type { Job } from './job.js';
import { Limits, REBASE_MS } from './limits.js';
import { Room } from './room.js';
import { type Pace, type Request, type Route, RouteTable } from './route-table.js';

/** An unconfirmed request of this age is reason to ask. */
const DOUBT_MS = 1000;
const GAP_MS = { calm: 100, strained: 200 };
/** Probes take at most this share of one worker in a siege. */
const DUTY = 0.25;
/** A site that is late for less than this has only paused. */
const STRAIN_AFTER_MS = 1000;
const PARK_AFTER_MS = 2500;
/** So many of one route open at a healthy site cannot each hold a worker, unless it has far more. */
const IDLE_ROUTE = 16;
/** After this a request gives up its place under `--max-in-flight`, if the site is healthy. */
const LONGEST_WORK_MS = 10_000;
/** The longest that an orphan is kept with no probe to clear it. */
const ORPHAN_MS = { calm: 10_000, strained: 120_000 };
const MAX_UNEXPLAINED = 3;
const BLAME_MS = 3_600_000;
const LEAST_SLOW_MS = 500;
const SLOW_FACTOR = 5;

/** Which limits keep somebody waiting. */
export type Wants = Record<'any' | 'all' | 'long', boolean>;

export class Site {
  readonly books = new Books();
  readonly limits = new Limits();
  readonly routes = new RouteTable();
  readonly health: Health;
  readonly room: Room;
  wants: Wants = { any: false, all: false, long: false };
  readonly #allowance = new Allowance(this.books);
  readonly #stopwatch: Stopwatch;
  readonly #onChange: () => void;
  #askedAt = -Infinity;
  #isPressed = false;
  /** Late probes that the counted requests were too few to cause. */
  #unexplained = 0;
  #queuedSince: number | undefined;

  /** `onChange` is called when a probe may have made room. */
  constructor(stopwatch: Stopwatch, onChange: () => void) {
    this.#stopwatch = stopwatch;
    this.#onChange = onChange;
    this.health = new Health(stopwatch, (report) => this.#hear(report));
    this.room = new Room(this.books, this.limits, this.#allowance);
  }

  /** From here on a request is long. */
  get slowMs(): number {
    return Math.max(LEAST_SLOW_MS, SLOW_FACTOR * this.health.usualMs);
  }

  expect(request: Request, route: Route, now: number): [Pace, number] {
    const { usualMs } = this.health;
    if (this.#isIdle(route, now)) return ['quick', usualMs];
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
    const isLong = job.pace !== 'quick';
    Object.assign(job, { since: now, bookedUntil: now, isLong, isWorking: true });
    if (this.room.pinned === undefined) {
      // The first probe goes ahead of the crowd, to learn what the site takes without one.
      if (!this.health.hasBaseline && this.books.counted.size >= LIGHT_LOAD) this.#ask(now);
      this.#isPressed ||= this.#allowance.isHalfUsed(job, now);
    }
    return this.books.add(job);
  }

  /** The site has finished it. */
  learn(job: Job, now: number): void {
    const ms = now - job.since;
    this.routes.learn(job.demand, job.route, ms, this.health.lateAt >= job.since);
    this.health.witnesses.note(job, ms);
  }

  tick(now: number): void {
    const { books, health, limits, slowMs } = this;
    for (const job of books.counted) {
      if (!job.isOverdue && now - job.since > slowMs) {
        books.change(job, { isOverdue: true, isLong: true });
      }
      const keptMs = ORPHAN_MS[limits.isStrained ? 'strained' : 'calm'];
      if (job.state === 'orphan' && now - job.keptUntil > keptMs) books.remove(job);
    }
    health.tick();
    if (health.stalledMs > 0) this.#noteLate(this.#load(), now);
    limits.tick(this.wants.any, now);
    if (!health.isAsking && this.#isInDoubt(now)) this.#ask(now);
  }

  /** For requests that are ended in a stall: what was thought to last without harm may hold workers. */
  blame(jobs: Job[], now: number): void {
    for (const job of jobs)
      if (job.isParked || !this.#isIdle(job.route, now)) job.route.blamedAt = now;
    if (jobs.some((job) => job.isParked)) this.#unpark(now);
  }

  #isInDoubt(now: number): boolean {
    const { books, health, limits, room, wants } = this;
    const restMs = now - health.endedAt;
    if (limits.isStrained) {
      if (restMs < Math.max(GAP_MS.strained, health.usualMs / DUTY - health.usualMs)) return false;
      if (wants.any || health.lateSince !== undefined) return true;
    } else {
      if (now - this.#askedAt < GAP_MS.calm) return false;
      if (health.lateSince !== undefined && books.counted.size > 0) return true;
      const [oldest] = books.unconfirmed;
      // What is answered within a moment frees its room without help.
      const isSlow = oldest !== undefined && now - oldest.since >= GAP_MS.calm / 2;
      if (room.pinned === undefined && (wants.any || (isSlow && this.#isPressed))) return true;
    }
    if (now - this.#askedAt < DOUBT_MS) return false;
    // One request alone keeps nobody waiting, however long it takes.
    const isShared = books.open.size > 1 || wants.any;
    for (const job of books.counted) {
      const age = now - job.since;
      if (job.isAbandoned && job.state === 'open' && age > PARK_AFTER_MS) return true;
      if (isShared && (age > DOUBT_MS || job.state === 'orphan')) return true;
    }
    return wants.any && room.pinned !== undefined && books.working > books.counted.size;
  }

  #load(): Load {
    let orphans = 0;
    for (const job of this.books.counted)
      if (job.state === 'orphan' && job.isTransfer) orphans += 1;
    const { counted, long } = this.books;
    return { counted: counted.size - orphans, long: Math.max(0, long - orphans) };
  }

  #ask(now: number): void {
    if (this.health.isAsking) return;
    this.#askedAt = now;
    this.#isPressed = false;
    this.#allowance.noteAsked();
    const [load, { health, limits }] = [this.#load(), this];
    // With next to nothing at the site, a delay that has lasted is what the site now takes.
    const hasLasted = limits.isStuck(now) || now - (health.lateSince ?? now) > REBASE_MS;
    health.ask(load, hasLasted && load.counted <= 1);
  }

  #hear({ verdict, sentAt, load }: Report): void {
    const { limits, health } = this;
    const now = this.#stopwatch();
    if (verdict === 'unsure') return;
    if (verdict === 'late') {
      this.#noteLate(load, now);
      if (!health.isAsking && load.counted <= LIGHT_LOAD) this.#unexplained += 1;
      if (this.#unexplained >= MAX_UNEXPLAINED) {
        this.#unexplained = 0;
        this.blame(
          [...this.books.open.items()].filter((job) => job.isParked),
          now,
        );
      }
    } else {
      if (!limits.isWary(now)) this.#unexplained = 0;
      if (!limits.isStrained && verdict === 'quick') this.#allowance.grow(now);
      if (limits.isStrained && verdict === 'quick') limits.noteQuick(load, this.wants, now);
      else if (limits.isStrained) limits.noteSlow(load, now - sentAt - health.usualMs, now);
      this.#confirm(sentAt, now);
      // The allowance keeps the site's own queue short, so a steady flood may never make a probe late.
      const isQueued = verdict === 'slow' && this.wants.any && !limits.isStrained;
      this.#queuedSince = isQueued ? (this.#queuedSince ?? sentAt) : undefined;
      if (now - (this.#queuedSince ?? now) > STRAIN_AFTER_MS) this.#strain(load, 0, now);
    }
    this.#onChange();
  }

  #noteLate(load: Load, now: number): void {
    const { books, limits, health } = this;
    const lateMs = now - (health.lateSince ?? now);
    if (!limits.isStrained && (lateMs < STRAIN_AFTER_MS || books.open.size < 2)) return;
    this.#strain(load, lateMs, now);
  }

  #strain({ counted, long }: Load, lateMs: number, now: number): void {
    const more = this.limits.isWary(now) ? 0 : this.#unpark(now);
    this.limits.noteLate({ counted: counted + more, long: long + more }, lateMs, now);
  }

  /** Counts again what has not been shown to hold no worker, and returns how many that is. */
  #unpark(now: number): number {
    const doubted = [...this.books.open.items()].filter(
      (job) => job.isParked && job.queueClass !== 'member' && !this.#isIdle(job.route, now),
    );
    for (const job of doubted) {
      this.books.change(job, { isParked: false, isOverdue: true, isLong: true });
      job.bookedUntil = now;
    }
    return doubted.length;
  }

  /** The site had room at `sentAt`, with all that was open there then. */
  #confirm(sentAt: number, now: number): void {
    const { books } = this;
    const isWary = this.limits.isWary(now);
    for (const job of books.counted) {
      if (job.state === 'orphan') {
        if (job.keptUntil <= sentAt) books.remove(job);
        continue;
      }
      if (job.since >= sentAt) continue;
      const { route } = job;
      if (!job.isConfirmed) books.change(job, { isConfirmed: true });
      const hasLasted = sentAt - job.since > Math.max(PARK_AFTER_MS, this.slowMs);
      const mayPark =
        hasLasted && (job.queueClass === 'member' || !(isWary || this.#isBlamed(route, now)));
      if (mayPark || this.#isIdle(route, now)) books.change(job, { isParked: true });
      if (hasLasted && !job.isTransfer) route.hasWaited = true;
      if (job.isOverdue && !isWary)
        route.mostConfirmed = Math.max(route.mostConfirmed, route.confirmed);
    }
    for (const job of books.open.items()) {
      if (!job.isWorking || !job.isConfirmed) continue;
      if (job.isTransfer || now - job.since > LONGEST_WORK_MS)
        books.change(job, { isWorking: false });
    }
  }

  /** Whether its requests have been shown to last without holding a worker. */
  #isIdle(route: Route, now: number): boolean {
    const { isStrained, all } = this.limits;
    const isProven = route.mostConfirmed >= Math.max(IDLE_ROUTE, isStrained ? 2 * all : 0);
    return isProven && !this.#isBlamed(route, now);
  }

  #isBlamed({ blamedAt }: Route, now: number): boolean {
    return this.limits.isStrained && now - blamedAt < BLAME_MS;
  }
}
