/** Takes each request through its queue to the site, and books its time there. */

import type { Stopwatch } from '../../common/clock.js';
import { KEPT_BACK } from '../../common/http/open-files.js';
import { Backlog } from './backlog.js';
import { CLASSES, type Lane, laneOf } from './classes.js';
import type { Desk, Job, Rejection } from './job.js';
import { Queues } from './queues.js';
import { RunningRate } from './running-rate.js';
import { Site } from './site.js';
import { TakeBack } from './take-back.js';
import { TARGET_DELAY_MS, Tariff } from './tariff.js';

/** A program that is refused tries again, but a browser's request may be somebody's edit. */
const MAX_WAIT_MS = { usual: 30_000, program: 10_000 };
/** The longest that an unanswered request is reckoned to go on after it has been ended. */
const LINGER_MS = 30_000;
const STALLED_UPLOAD_MS = 3000;
/** How often what a waiting request is expected to take is looked up again. */
const REFRESH_TICKS = 8;
const HOLD_SMOOTHING = 0.02;

class Counts {
  admitted = 0;
  turnedAway = 0;
}

export class Lanes implements Desk {
  readonly site: Site;
  readonly queues: Queues;
  readonly tariff = new Tariff();
  readonly counts = { member: new Counts(), work: new Counts(), unverified: new Counts() };
  /** Milliseconds at the site that passes from the waiting line take. */
  readonly waitedUse = new RunningRate(30_000);
  /** What a request takes, as a running mean. */
  holdMs: number | undefined;
  readonly served = new RunningRate(2000);
  takenBack = 0;
  slowTransfersCut = 0;
  readonly #stopwatch: Stopwatch;
  readonly #takeBack: TakeBack;
  readonly #onUnaffordable: (job: Job) => void;
  #isDispatching = false;
  #ticks = 0;

  /** `onUnaffordable` gets a request that the going rate has overtaken, out of its queue and refunded. */
  constructor(stopwatch: Stopwatch, onUnaffordable: (job: Job) => void) {
    this.#stopwatch = stopwatch;
    this.#onUnaffordable = onUnaffordable;
    this.site = new Site(stopwatch, () => this.#dispatch());
    this.queues = new Queues(this.site.books, this.site.room);
    this.#takeBack = new TakeBack(this.site.books, this.site.limits);
  }

  waitingIn(lane: Lane): number {
    return this.queues.waitingIn(lane);
  }

  delayIn(lane: Lane): number {
    return this.queues.delayIn(lane, this.#stopwatch());
  }

  /** The requests at the site that count against the limits. */
  countedIn(lane: Lane): number {
    const classes = CLASSES.filter((it) => laneOf(it) === lane);
    return classes.reduce((sum, it) => sum + this.site.books.byClass[it].counted, 0);
  }

  /** The job's class, flow and balance are set. */
  enter(job: Job): void {
    const now = this.#stopwatch();
    job.since = now;
    this.tariff.reserve(job);
    if (!this.#isDispatching && this.queues.mayStart(job, now)) {
      this.#start(job, now);
      return;
    }
    const loser = this.queues.add(job);
    if (loser) this.turnAway(loser, 'site-busy');
  }

  /** Takes it out of its queue, with nothing paid. */
  withdraw(job: Job): void {
    this.queues.remove(job);
    this.tariff.refund(job);
    job.state = 'new';
  }

  turnAway(job: Job, reason: Rejection): void {
    this.withdraw(job);
    job.state = 'done';
    if (reason === 'site-busy') this.counts[laneOf(job.queueClass)].turnedAway += 1;
    if (job.heldBack) job.demand.cut();
    else job.demand.turnAway(reason);
  }

  resume(job: Job): void {
    const now = this.#stopwatch();
    if (job.state === 'waiting') {
      // The site has answered without the end of the upload.
      this.queues.remove(job);
      this.#start(job, now);
      return;
    }
    if (job.state !== 'open') return;
    this.#close(job, now);
    this.site.books.remove(job);
    // Its time so far was the visitor's, and what follows is the site's.
    const fresh = { isConfirmed: false, isParked: false, isOverdue: false, isLong: false };
    Object.assign(job, fresh, { standing: job.route.whole });
    [job.pace, job.expectedMs] = this.site.expect(job.demand, job.route, now);
    this.tariff.restart(job);
    this.enter(job);
    this.#dispatch();
  }

  noteWhole(job: Job): void {
    this.site.books.change(job, { standing: job.route.whole });
  }

  noteBuffers(job: Job): void {
    const loser = this.site.books.noteBuffers(job);
    if (loser === undefined) return;
    this.slowTransfersCut += 1;
    this.#end(loser);
  }

  release(job: Job, isSiteDone: boolean): void {
    if (job.state === 'waiting') {
      this.withdraw(job);
      job.state = 'done';
    }
    if (job.state !== 'open') return;
    const now = this.#stopwatch();
    const { books } = this.site;
    this.#close(job, now);
    if (isSiteDone && job.status < 500 && job.status !== 429) this.served.add(1);
    if (isSiteDone) this.site.noteAnswer(job, now);
    if (isSiteDone || job.isOverdue) this.site.learn(job, now);
    if (isSiteDone || job.isParked) {
      books.remove(job);
    } else {
      job.keptUntil = now + (job.isTransfer ? 0 : Math.min(LINGER_MS, now - job.since));
      books.orphan(job);
    }
    this.#dispatch();
  }

  tick(elapsedMs: number): void {
    const now = this.#stopwatch();
    const { site, tariff } = this;
    for (const job of site.books.counted) if (job.state === 'open') this.#book(job, now);
    this.#ticks += 1;
    this.waitedUse.tick(now);
    this.served.tick(now);
    tariff.noteUsual(site.health.paths.usualMs, elapsedMs);
    tariff.slowMs = site.slowMs;

    const backlog = this.#review(now);
    const { stalledMs, isOutOfConnections } = site.health;
    // No rate would end a stall, or hurry a probe.
    if (stalledMs === 0) {
      const weight = site.room.isScarce ? 1 / TARGET_DELAY_MS : 0;
      for (const lane of ['member', 'work'] as const) {
        const { quick, slow } = backlog.delays[lane];
        tariff.steer(lane, { quick: quick * weight, slow: slow * weight }, elapsedMs);
      }
    }
    site.backlog = backlog;
    site.tick(now);
    const { starved } = backlog;
    const taken = this.#takeBack.choose({ stalledMs, isOutOfConnections, starved }, now);
    if (stalledMs > 0) site.parking.blame(taken, now);
    for (const job of taken) this.#cut(job);
    this.#dropAbandoned();
    this.#dispatch();
  }

  /** Nobody waits for their answers. They are kept only to learn when the site is done with them. */
  #dropAbandoned(): void {
    let kept = 0;
    for (const job of this.site.books.open.items()) {
      if (job.isAbandoned && (job.isParked || ++kept > KEPT_BACK.abandonedRequests)) this.#end(job);
    }
  }

  /** Ends the wait of those who cannot go on waiting, and sums up the others. */
  #review(now: number): Backlog {
    const { site, queues, tariff } = this;
    const backlog = new Backlog();
    const isRefreshed = this.#ticks % REFRESH_TICKS === 0;
    for (const queueClass of CLASSES) {
      for (const job of queues.jobsIn(queueClass)) {
        if (this.#hasWaitedTooLong(job, now)) {
          this.turnAway(job, 'site-busy');
          continue;
        }
        if (isRefreshed && !job.heldBack) {
          const [pace, expectedMs] = site.expect(job.demand, job.route, now);
          job.expectedMs = expectedMs;
          queues.setPace(job, pace);
        }
        if (!this.#dropIfUnaffordable(job, now)) backlog.add(job, tariff.slowMs, now);
      }
    }
    return backlog;
  }

  #hasWaitedTooLong({ heldBack, since, queueClass, demand }: Job, now: number): boolean {
    // The end of an upload waits as long as it must, unless it may be holding a worker of a stalled site.
    if (heldBack) return this.site.health.stalledMs > STALLED_UPLOAD_MS && !this.site.isPaused(now);
    const isProgram = queueClass === 'stranger' && demand.kind === 'other';
    return now - since > MAX_WAIT_MS[isProgram ? 'program' : 'usual'];
  }

  #dropIfUnaffordable(job: Job, now: number): boolean {
    const { balance, queueClass } = job;
    if (!balance || queueClass === 'short' || this.tariff.isAffordable(job, balance, now)) {
      return false;
    }
    this.withdraw(job);
    this.#onUnaffordable(job);
    return true;
  }

  #dispatch(): void {
    if (this.#isDispatching) return;
    this.#isDispatching = true;
    try {
      const now = this.#stopwatch();
      for (let job = this.queues.next(now); job; job = this.queues.next(now)) {
        if (this.#dropIfUnaffordable(job, now)) continue;
        this.queues.remove(job);
        this.#start(job, now);
      }
    } finally {
      this.#isDispatching = false;
    }
  }

  #start(job: Job, now: number): void {
    const { heldBack, queueClass } = job;
    this.queues.noteTurn(queueClass);
    this.tariff.begin(job, now);
    const loser = this.site.open(job, now);
    // Booked ahead, so that a flow does not win every turn that comes before its first answer.
    job.flow.book(this.tariff.usualMs, now);
    if (heldBack) {
      Object.assign(job, { heldBack: undefined, isUploading: false });
      heldBack();
    } else {
      this.counts[laneOf(queueClass)].admitted += 1;
      job.demand.start(job);
    }
    if (loser) this.#cut(loser);
  }

  #book(job: Job, now: number): void {
    const ms = now - job.bookedUntil;
    job.bookedUntil = now;
    job.flow.book(ms, now);
    if (job.queueClass === 'waited') this.waitedUse.add(ms);
    // Time in a stalled site's queue is nobody's gain.
    if (this.site.health.stalledMs === 0) this.tariff.accrue(job, ms, now);
  }

  #close(job: Job, now: number): void {
    if (!job.isParked) {
      this.#book(job, now);
      job.flow.servedAt = now;
      const ms = Math.min(now - job.since, LINGER_MS);
      this.holdMs = (this.holdMs ?? ms) + HOLD_SMOOTHING * (ms - (this.holdMs ?? ms));
    }
    this.tariff.end(job, now);
  }

  #cut(job: Job): void {
    if (job.state !== 'open') return;
    this.takenBack += 1;
    this.#end(job);
  }

  #end(job: Job): void {
    this.release(job, false);
    job.demand.cut();
  }
}
