/**
 * Whether the site has room, by the gate's own requests. A visitor can make their own request as
 * slow as they like, but can delay a probe only by really filling the site.
 *
 * A round asks for two paths, one after the other. In a siege it mostly asks for the lead alone.
 */

import type { Stopwatch } from '../../common/clock.js';
import { LIGHT_LOAD, type Verdict } from './baseline.js';
import { ProbePaths } from './probe-paths.js';
import { Refusals } from './refusals.js';
import type { Load, Occasion, ProbeOutcome, Target } from './target.js';

/**
 * Asks the site for a path, and calls back once, never at once. `detail` is the response's status, or
 * else the error's code. Returns a way to give up.
 */
export type Prober = (
  path: string,
  done: (outcome: ProbeOutcome, detail?: number | string) => void,
) => () => void;

export interface Report {
  verdict: Verdict;
  sentAt: number;
  /** The most by which a probe took longer than usual. */
  delayMs: number;
  /** The most that a probe took, as a multiple of what is slow. */
  excess: number;
  /** The probes were quick beyond doubt, so the site may take more. */
  isAmple: boolean;
  load: Load;
  /** The site said that it is overloaded. */
  isShed: boolean;
  /** A delay has turned out to be what a path now takes. */
  hasSettled: boolean;
}

interface Observer {
  occasion(): Occasion;
  /** Whether a visitor is waiting too long for anything but this path. */
  hasVictim(path: string): boolean;
  /** Whether the site refused every probe of a round, whatever that is taken to mean. */
  noteRound(isRefused: boolean, load: Load): void;
  hear(report: Report): void;
}

interface Probe {
  target: Target;
  sentAt: number;
  occasion: Occasion;
  giveUp(): void;
  outcome?: ProbeOutcome;
  delayMs?: number;
  excess?: number;
  isAmple?: boolean;
  result?: ReturnType<Target['judge']>;
}

const GIVE_UP_MS = 60_000;
const POLL_GIVE_UP_MS = 10_000;
/** The second probe waits no longer than this for the first. */
const SECOND_MS = 250;
/** With no baseline, this is long enough to bear out another probe that is late. */
const AGREES_MS = 1000;
/** At its limit a site still takes a connection now and then, which is no sign of room. */
const DROPPED_MS = 700;
const BOTH = { atFirst: 8, thenEvery: 4 };

export class Health {
  readonly paths = new ProbePaths();
  readonly refusals = new Refusals();
  prober: Prober | undefined;
  /** How late the gate's own timers have lately been, which is no fault of the site's. */
  lagMs = 0;
  probes = 0;
  /** When the first probe was sent that is late with none in time since. */
  lateSince: number | undefined;
  /** When the site was last known to be late. */
  lateAt = -Infinity;
  endedAt = -Infinity;
  /** How long the present probe has been overdue, or probes have been refused. */
  stalledMs = 0;
  /** When a probe last failed at a site that has many connections open. */
  #droppedAt = -Infinity;
  readonly #stopwatch: Stopwatch;
  readonly #observer: Observer;
  #round: Probe[] = [];
  #strainedRounds = 0;
  #refusedSince: number | undefined;

  constructor(stopwatch: Stopwatch, observer: Observer) {
    this.#stopwatch = stopwatch;
    this.#observer = observer;
  }

  get isAsking(): boolean {
    return this.#round.length > 0;
  }

  get isOutOfConnections(): boolean {
    return this.#stopwatch() - this.#droppedAt < DROPPED_MS;
  }

  ask(): void {
    if (!this.isAsking) this.#send(this.paths.beginRound());
  }

  tick(): void {
    const now = this.#stopwatch();
    const [first, second] = this.#round;
    if (first && !second) {
      const [other, waitedMs] = [this.#otherThan(first.target), now - first.sentAt];
      if (other && !first.occasion.isStrained && waitedMs > SECOND_MS) this.#send(other);
      else if (waitedMs > this.#deadlineOf(first)) this.#send(other ?? first.target);
    }
    for (const probe of this.#round) {
      const isWitness = probe.target === this.paths.witness;
      const mayBePoll = isWitness && this.paths.witnesses.mayBePoll;
      if (probe.result || now - probe.sentAt < (mayBePoll ? POLL_GIVE_UP_MS : GIVE_UP_MS)) continue;
      if (isWitness && (mayBePoll || probe.occasion.mayRebase)) this.paths.witnesses.reject();
      probe.giveUp();
      this.#end(probe, 'answered');
    }
    const overdueMs = (it: Probe): number => now - it.sentAt - this.#deadlineOf(it);
    const stalled = this.#round.find((it) => !it.result && overdueMs(it) > 0);
    this.stalledMs = now - (this.#refusedSince ?? now);
    if (stalled === undefined) return;
    if (!this.#isBelieved(stalled, now)) {
      this.#setAsideIfUseless(stalled);
      return;
    }
    this.stalledMs = overdueMs(stalled);
    this.#noteLate(stalled.sentAt);
  }

  close(): void {
    for (const probe of this.#round.splice(0)) probe.giveUp();
    this.prober = undefined;
  }

  #send(target: Target): void {
    const { prober } = this;
    if (prober === undefined) return;
    this.probes += 1;
    const probe: Probe = {
      target,
      sentAt: this.#stopwatch(),
      occasion: this.#observer.occasion(),
      giveUp: prober(target.path, (outcome) => this.#end(probe, outcome)),
    };
    this.#round.push(probe);
  }

  #otherThan(target: Target): Target | undefined {
    if (target === this.paths.front) return this.paths.witness;
    return this.paths.asideWith && !this.#observer.hasVictim('/') ? undefined : this.paths.front;
  }

  #deadlineOf({ target }: Probe): number {
    return target.baseline.lateMs + this.lagMs;
  }

  /** At a calm site, one late path beside one that is in time may be a cache that has expired. */
  #isBelieved(late: Probe, now: number): boolean {
    if (late.occasion.isStrained) return true;
    const other = this.#round.find((it) => it !== late);
    if (other === undefined) return late.result !== undefined;
    const isOtherLate = other.result
      ? isLate(other)
      : now - other.sentAt > Math.min(AGREES_MS, this.#deadlineOf(other));
    return isOtherLate || this.#observer.hasVictim(late.target.path);
  }

  /** A front page that has never been answered in time would hold up every round. */
  #setAsideIfUseless(late: Probe): void {
    const others = this.#round.filter((it) => it !== late);
    if (
      late.target !== this.paths.front ||
      late.target.baseline.meanMs !== undefined ||
      !others[0]?.result
    )
      return;
    if (others[0].target === late.target) return;
    late.giveUp();
    this.paths.asideWith = others[0].target;
    this.#round = others;
    this.#conclude(others[0]);
  }

  #noteLate(sentAt: number): void {
    this.lateSince ??= sentAt;
    this.lateAt = this.#stopwatch();
  }

  #end(probe: Probe, outcome: ProbeOutcome): void {
    const round = this.#round;
    if (probe.result || !round.includes(probe)) return;
    const { target, sentAt, occasion } = probe;
    const ms = this.#stopwatch() - sentAt;
    const { meanMs, slowMs } = target.baseline;
    probe.delayMs = ms - (meanMs ?? ms);
    probe.excess = (ms - this.lagMs) / slowMs;
    // A first probe behind a crowd has nothing to be compared with.
    probe.isAmple = meanMs === undefined ? occasion.load.counted <= LIGHT_LOAD : ms <= slowMs;
    probe.result = target.judge(outcome, ms, this.lagMs, occasion);
    probe.outcome = outcome;
    const other = round.length === 1 ? this.#otherThan(target) : undefined;
    if (other && (this.#asksBoth(occasion) || probe.result === 'refused')) this.#send(other);
    if (!round.every(({ result }) => result)) return;
    // Many sites fail now and then, so it takes twice in a row.
    const [failed, ...others] = round.filter(isLate);
    const isOnce = round.filter((it) => it.target === failed?.target).length === 1;
    if (
      failed?.outcome === 'down' &&
      isOnce &&
      others.length === 0 &&
      this.#doVisitorsAgree(failed)
    )
      this.#send(failed.target);
    else this.#conclude(round[0] ?? probe);
  }

  #isBorneOut(refused: Probe): boolean {
    const others = this.#round.filter((it) => it !== refused && isLate(it));
    if (others.some((it) => it.target !== refused.target)) return true;
    return (refused.outcome === 'shed' || others.length > 0) && this.#doVisitorsAgree(refused);
  }

  #doVisitorsAgree({ outcome = 'answered', target }: Probe): boolean {
    const isOnlyWay = this.#round.every((it) => it.target === target || it.target.isFile);
    return this.refusals.bearOut(outcome, target.path, isOnlyWay, this.#stopwatch());
  }

  #asksBoth({ isStrained }: Occasion): boolean {
    this.#strainedRounds = isStrained ? this.#strainedRounds + 1 : 0;
    return this.#strainedRounds <= BOTH.atFirst || this.#strainedRounds % BOTH.thenEvery === 0;
  }

  #conclude({ sentAt, occasion }: Probe): void {
    const [round, now] = [this.#round, this.#stopwatch()];
    this.#observer.noteRound(
      round.every((it) => it.outcome === 'shed'),
      occasion.load,
    );
    // A path that has never been answered may always fail.
    const refusals = round.filter((it) => isRefusal(it) && it.target.alwaysFails === false);
    const isSure = refusals.some((it) => this.#isBorneOut(it));
    if (!isSure) for (const it of refusals) it.result = 'quick';
    if (isSure && round.some((it) => isRefusal(it) && it.outcome === 'down')) this.#droppedAt = now;
    const has = (result: Probe['result']): boolean => round.some((it) => it.result === result);
    const late = round.find(isLate);
    const isBelieved =
      isSure || this.isOutOfConnections || (late !== undefined && this.#isBelieved(late, now));
    const isRefused = this.isOutOfConnections || (isBelieved && has('refused'));
    if (!isBelieved && late?.result === 'refused') late.target.alwaysFails = true;
    if (round.some((it) => it.target === this.paths.front && it.result === 'quick'))
      this.paths.asideWith = undefined;
    const isUntested = !isBelieved && this.paths.isWitnessReplaced();
    if (round.length > 1) {
      for (const it of round) it.target.noteCompared(isLate(it) || it.result === 'slow');
    }
    this.#round = [];
    this.endedAt = now;
    this.#refusedSince = isRefused ? (this.#refusedSince ?? sentAt) : undefined;
    this.stalledMs = now - (this.#refusedSince ?? now);
    if (isBelieved) this.#noteLate(sentAt);
    else if (has('unsure') || isUntested) return;
    else this.lateSince = undefined;
    const verdict = isBelieved ? 'late' : late || has('slow') ? 'slow' : 'quick';
    const delayMs = Math.max(...round.map((it) => it.delayMs ?? 0));
    const excess = Math.max(...round.map((it) => it.excess ?? 0));
    const isAmple = round.every((it) => it.isAmple);
    this.#observer.hear({
      verdict,
      isShed: isRefused && !this.isOutOfConnections,
      sentAt,
      excess,
      isAmple,
      delayMs,
      load: occasion.load,
      hasSettled: has('settled'),
    });
  }
}

function isLate({ result }: Probe): boolean {
  return result === 'late' || result === 'refused';
}

function isRefusal({ result }: Probe): boolean {
  return result === 'refused';
}
