/** What the checks of the site and the store share. They run only while an operator is looking. */

import type { Stopwatch } from '../../common/clock.js';
import type { Log } from '../../common/log.js';

export interface CheckDeps {
  stopwatch: Stopwatch;
  log: Log;
  /** The ISO time of a reading of the stopwatch. */
  timeOf(at: number): string;
}

export interface Problem {
  /** It may have begun earlier, unseen. */
  since: string;
  reason: string;
}

/** Even those who want a new result share a run that is younger than this. */
const SHARED_MS = 1000;

/** Lets any number of viewers share the runs of one check. */
export class SharedRuns {
  readonly #stopwatch: Stopwatch;
  readonly #run: () => Promise<void>;
  #latest: { at: number; done: Promise<void>; isRunning: boolean } | undefined;

  constructor(stopwatch: Stopwatch, run: () => Promise<void>) {
    this.#stopwatch = stopwatch;
    this.#run = run;
  }

  /** With 0 it starts a run beside an older one, which may be stuck on a connection that is dead. */
  refresh(maxAgeMs: number): Promise<void> {
    const [latest, at] = [this.#latest, this.#stopwatch()];
    const sharedMs = latest?.isRunning ? (maxAgeMs > 0 ? Infinity : SHARED_MS) : maxAgeMs;
    if (latest && at - latest.at < sharedMs) return latest.done;
    const done = this.#run().finally(() => {
      run.isRunning = false;
    });
    const run = { at, done, isRunning: true };
    this.#latest = run;
    return done;
  }
}
