/**
 * Whether the site has room, by the gate's own requests. A visitor can make their own request as
 * slow as they like, but can delay a probe only by really filling the site.
 */

import type { Stopwatch } from '../../common/clock.js';
import { Baseline, LIGHT_LOAD, type Verdict } from './baseline.js';
import { FILE_MS, isFit, type Witness, Witnesses } from './witnesses.js';

/** `shed` is a site's way to say that it is overloaded, and `down` says nothing of its load. */
export type ProbeOutcome = 'answered' | 'shed' | 'down';

/** Asks the site for a path, and calls back once, never at once. Returns a way to give up. */
export type Prober = (path: string, done: (outcome: ProbeOutcome) => void) => () => void;

/** The requests at the site when a round of probes was sent. */
export interface Load {
  open: number;
  counted: number;
  long: number;
}

export interface Report {
  /** `unsure` confirms nothing, and blames nothing. */
  verdict: Verdict | 'unsure';
  sentAt: number;
  load: Load;
}

interface Target {
  path: string;
  baseline: Baseline;
  /** It fails whatever the load is. */
  alwaysSheds?: boolean;
}

interface Occasion {
  isStrained: boolean;
  /** The limit on long requests has been lowered, and those at the site have outlasted that. */
  isSqueezed: boolean;
  /** Whatever the probes take becomes the baseline. */
  mayRebase: boolean;
}

interface Round extends Report, Occasion {
  pending: Map<Target, () => void>;
  isOverdue: boolean;
  isRefused?: boolean;
}

const SEVERITY = ['quick', 'slow', 'unsure', 'late'] as const;
const GIVE_UP_MS = 60_000;
const USUAL = { unknownMs: 100, leastMs: 5, underLoadMs: 200, mostMs: 1000 };
/** What is not a page may be a poll after all. */
const DOUBT_WITNESS_MS = 10_000;

export class Health {
  readonly witnesses = new Witnesses();
  prober: Prober | undefined;
  /** How late the gate's own timers have lately been, which is no fault of the site's. */
  lagMs = 0;
  probes = 0;
  /** When the first probe was sent that is late with none in time since. */
  lateSince: number | undefined;
  /** When the site was last known to be late. */
  lateAt = -Infinity;
  endedAt = -Infinity;
  readonly #stopwatch: Stopwatch;
  readonly #onReport: (report: Report) => void;
  readonly #front: Target = { path: '/', baseline: new Baseline() };
  #witness: (Target & { source: Witness }) | undefined;
  #round: Round | undefined;
  #refusedSince: number | undefined;

  constructor(stopwatch: Stopwatch, onReport: (report: Report) => void) {
    this.#stopwatch = stopwatch;
    this.#onReport = onReport;
  }

  get isAsking(): boolean {
    return this.#round !== undefined;
  }

  /** How long the present probe has been overdue, or probes have been refused. */
  get stalledMs(): number {
    const round = this.#round;
    if (!round?.isOverdue) return this.#stopwatch() - (this.#refusedSince ?? this.#stopwatch());
    return this.#stopwatch() - round.sentAt - this.#deadlineOf(round);
  }

  /** How long the present probe has been on its way. */
  get waitedMs(): number {
    return this.#round ? this.#stopwatch() - this.#round.sentAt : 0;
  }

  get hasBaseline(): boolean {
    return this.#front.baseline.meanMs !== undefined;
  }

  /** Whether the baseline was taken with more than a few requests at the site. */
  get wasUnderLoad(): boolean {
    return (this.#witness ?? this.#front).baseline.wasUnderLoad;
  }

  /** What an ordinary request takes. */
  get usualMs(): number {
    const ms = this.#witness?.baseline.meanMs ?? this.#front.baseline.meanMs ?? USUAL.unknownMs;
    const mostMs = this.wasUnderLoad ? USUAL.underLoadMs : USUAL.mostMs;
    return Math.min(mostMs, Math.max(USUAL.leastMs, ms));
  }

  ask(load: Load, occasion: Occasion): void {
    const { prober } = this;
    if (prober === undefined || this.#round) return;
    const pending = new Map<Target, () => void>();
    const sentAt = this.#stopwatch();
    const round: Round = {
      verdict: 'quick',
      sentAt,
      load,
      pending,
      ...occasion,
      isOverdue: false,
    };
    this.#round = round;
    for (const target of this.#targets()) {
      this.probes += 1;
      const done = (outcome: ProbeOutcome): void => this.#end(round, target, outcome);
      pending.set(target, prober(target.path, done));
    }
  }

  tick(): void {
    const [round, now] = [this.#round, this.#stopwatch()];
    if (round === undefined) return;
    const waitedMs = now - round.sentAt;
    if (waitedMs > this.#deadlineOf(round)) this.#noteLate(round);
    for (const [target, giveUp] of round.pending) {
      const witness = target === this.#witness ? this.#witness.source : undefined;
      const isDoubted = witness?.isPage === false && waitedMs > DOUBT_WITNESS_MS;
      if (!isDoubted && waitedMs < GIVE_UP_MS) continue;
      if (witness && (isDoubted || round.mayRebase)) witness.isRejected = true;
      giveUp();
      this.#end(round, target, 'answered');
    }
  }

  close(): void {
    for (const giveUp of this.#round?.pending.values() ?? []) giveUp();
    this.#round?.pending.clear();
    this.prober = undefined;
  }

  #targets(): Target[] {
    if ((this.#front.baseline.meanMs ?? Infinity) >= FILE_MS) return [this.#front];
    const witness = this.#witness;
    // Without the visitors' cookies or query, it may be answered as a file is.
    if (witness?.baseline.isAlwaysUnder(FILE_MS)) witness.source.isRejected = true;
    const best = this.lateSince === undefined || !witness ? this.witnesses.best() : undefined;
    const isBetter = best && witness && 2 * best.quickestMs < witness.source.quickestMs;
    if (!witness || !isFit(witness.source) || isBetter) {
      this.#witness = best && { path: best.path, baseline: new Baseline(), source: best };
    }
    return this.#witness ? [this.#front, this.#witness] : [this.#front];
  }

  #deadlineOf({ pending }: Round): number {
    return Math.min(...Array.from(pending.keys(), (it) => it.baseline.lateMs)) + this.lagMs;
  }

  #noteLate(round: Round): void {
    this.lateSince ??= round.sentAt;
    this.lateAt = this.#stopwatch();
    round.verdict = 'late';
    round.isOverdue = true;
  }

  #end(round: Round, target: Target, outcome: ProbeOutcome): void {
    if (!round.pending.delete(target)) return;
    const verdict = this.#judge(round, target, outcome);
    if (SEVERITY.indexOf(verdict) > SEVERITY.indexOf(round.verdict)) round.verdict = verdict;
    round.isRefused ||= verdict === 'late' && outcome !== 'answered';
    if (round.pending.size > 0) return;
    // The front page has only now turned out to be a file, and says nothing of the application.
    if (!this.#witness && this.#targets().length > 1) round.verdict = 'unsure';
    this.#refusedSince = round.isRefused ? (this.#refusedSince ?? round.sentAt) : undefined;
    this.#round = undefined;
    this.endedAt = this.#stopwatch();
    if (round.verdict === 'late') this.#noteLate(round);
    else if (round.verdict !== 'unsure') this.lateSince = undefined;
    this.#onReport(round);
  }

  #judge(
    { sentAt, load, mayRebase, isStrained, isSqueezed }: Round,
    target: Target,
    outcome: ProbeOutcome,
  ): Report['verdict'] {
    const isIdle = load.open <= LIGHT_LOAD;
    // A site that has gone would have closed its connections. With many open, it has no room for more.
    if (outcome === 'down') return isIdle ? 'quick' : 'late';
    if (outcome === 'answered' || isIdle) target.alwaysSheds = outcome === 'shed';
    if (outcome === 'shed' && !target.alwaysSheds) return 'late';
    const { baseline } = target;
    const ms = this.#stopwatch() - sentAt;
    const verdict = baseline.judge(Math.max(0, ms - this.lagMs));
    baseline.noteAnswer(ms, verdict, !isStrained || load.counted <= LIGHT_LOAD);
    // A long request may have been in its way, however few there are.
    const isClear = verdict === 'quick' || (verdict === 'slow' && load.long === 0);
    if (verdict !== 'quick' && mayRebase) baseline.restart(ms, load.counted);
    else if (isSqueezed && load.long > LIGHT_LOAD)
      baseline.addDoubtful(ms, load.counted - load.long);
    else if (isClear) baseline.add(ms, load.counted);
    return verdict === 'late' || baseline.isTrusted ? verdict : 'unsure';
  }
}
