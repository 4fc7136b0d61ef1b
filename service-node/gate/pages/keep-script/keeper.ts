/** Decides when `keep.js` asks the gate, and whether it then works or waits in line. */

import { Backoff } from '../../../../sdk-ts/common/backoff.js';
import type { KeepStatus } from '../keep-status.js';

/** A way to a pass. It never rejects, and ends soon after the signal. */
export type Way = (signal: AbortSignal) => Promise<unknown>;

export interface KeeperDeps {
  ask(): Promise<KeepStatus | undefined>;
  isHidden(): boolean;
  mayWork(): boolean;
  work: Way;
  wait: Way;
}

const POLL_MS = { calm: 60_000, engaged: 20_000 };
/** How soon after the last question each sign leads to another. */
const GAP_MS = { least: 1000, focus: 3000, use: 15_000 };
/** After so long without use, the page counts as abandoned. */
const PATIENCE_MS = { visible: 3_600_000, hidden: 600_000 };
const SLOW_MS = 2000;
/** A pass from the line is not given up for a payment that might never be completed. */
const MOST_TO_LEAVE_LINE = 4;
const NEARLY_EMPTY = 10;

export class Keeper {
  readonly #deps: KeeperDeps;
  readonly #unanswered = new Backoff({ firstMs: 4000, maxMs: POLL_MS.calm });
  /** The site may refuse requests itself, all day. */
  readonly #refusals = new Backoff({ firstMs: GAP_MS.least, maxMs: POLL_MS.calm });
  readonly #fruitless = new Backoff({ firstMs: 4000, maxMs: 600_000 });
  #status: KeepStatus | undefined;
  #usedAt = -Infinity;
  #askedAt = performance.now();
  #dueAt = Infinity;
  #waitsFrom = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isAsking = false;
  /** The page's own, since the last question. */
  #requests = 0;
  #wasRefused = false;
  readonly #running = new Map<Way, AbortController>();

  constructor(deps: KeeperDeps) {
    this.#deps = deps;
  }

  start(): void {
    if (!this.#deps.isHidden()) this.#noteUse(GAP_MS.least);
  }

  noteInput(): void {
    this.#noteUse(GAP_MS.use);
  }

  /** The page was shown, hidden or given the focus. */
  noteFocus(): void {
    if (!this.#deps.isHidden()) this.#noteUse(GAP_MS.focus);
    // That also frees the lock for a challenge page in the tab that is now in front.
    else this.#stop(this.#deps.work);
  }

  /** One of the page's own requests has ended. */
  noteRequest(ms: number, isRefused: boolean): void {
    const { state = 'calm', requests = 0 } = this.#status ?? {};
    const isDraining = state !== 'calm' && requests > 0 && ++this.#requests >= requests / 3;
    if (isDraining) this.#askAfter(GAP_MS.least);
    if (ms > SLOW_MS) this.#askAfter(GAP_MS.use);
    if (isRefused && !this.#wasRefused) this.#askAfter(this.#refusals.next());
    this.#wasRefused ||= isRefused;
  }

  #noteUse(gapMs: number): void {
    this.#usedAt = performance.now();
    this.#askAfter(gapMs);
  }

  /** Brings the next question forward, to this long after the last. */
  #askAfter(gapMs: number): void {
    const at = this.#askedAt + gapMs;
    if (at >= this.#dueAt) return;
    this.#dueAt = at;
    if (!this.#isAsking) this.#setTimer();
  }

  #setTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#ask(), this.#dueAt - performance.now());
  }

  #isInUse(): boolean {
    const unusedMs = performance.now() - this.#usedAt;
    if (!this.#deps.isHidden()) return unusedMs < PATIENCE_MS.visible;
    const hasSomethingToKeep = this.#running.size > 0 || (this.#status?.requests ?? 0) > 0;
    return hasSomethingToKeep && unusedMs < PATIENCE_MS.hidden;
  }

  async #ask(): Promise<void> {
    this.#dueAt = Infinity;
    if (!this.#isInUse()) return this.#stop(this.#deps.work, this.#deps.wait);
    if (!this.#wasRefused) this.#refusals.reset();
    this.#askedAt = performance.now();
    this.#requests = 0;
    this.#wasRefused = false;
    this.#isAsking = true;
    const status = await this.#deps.ask();
    const gapMs = status ? this.#act(status) : this.#unanswered.next();
    // At random, so that the pages that one flood woke do not all ask together.
    this.#askAfter(Math.max(GAP_MS.least, gapMs * (0.75 + Math.random() / 2)));
    this.#isAsking = false;
    this.#setTimer();
  }

  /** Returns the time until the next question. */
  #act(status: KeepStatus): number {
    const { state, pay, requests, idle } = status;
    const { isHidden, mayWork, work, wait } = this.#deps;
    this.#status = status;
    this.#unanswered.reset();
    if (state !== 'none') this.#fruitless.reset();
    const isEmpty = state === 'none' || (state === 'work' && requests < NEARLY_EMPTY);
    if (pay === 0) this.#stop(work);
    if (!isEmpty) this.#stop(wait);
    if (state === 'calm') return POLL_MS.calm;

    // A place in line is kept through later tries at the work, which may fail again.
    if (pay > 0 && !isHidden()) {
      if (mayWork() && (state !== 'waited' || pay <= MOST_TO_LEAVE_LINE)) void this.#run(work);
      else if (isEmpty && performance.now() >= this.#waitsFrom) void this.#run(wait);
    }
    return Math.min(POLL_MS.engaged, (idle * 1000) / 3);
  }

  #stop(...ways: Way[]): void {
    for (const way of ways) this.#running.get(way)?.abort();
  }

  async #run(way: Way): Promise<void> {
    if (this.#running.has(way)) return;
    const stop = new AbortController();
    this.#running.set(way, stop);
    await way(stop.signal);
    this.#running.delete(way);
    // A browser that drops the cookie would take one pass after another from the line.
    if (way === this.#deps.wait && !stop.signal.aborted) {
      this.#waitsFrom = performance.now() + this.#fruitless.next();
    }
    const turnsToLine = way === this.#deps.work && !this.#deps.mayWork();
    this.#askAfter(turnsToLine ? GAP_MS.least : GAP_MS.focus);
  }
}
