/** When to repeat a job that can fail. It has no timer: its owner calls it, and the clock decides. */

import pLimit from 'p-limit';
import { Backoff } from '../../../sdk-ts/common/backoff.js';
import { escapeControls } from '../../../sdk-ts/common/text.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import type { Clock } from '../../common/clock.js';

interface TaskOptions {
  /** Completes "cannot ...". */
  what: string;
  clock: Clock;
  onFailure(message: string): void;
  /** Resolves to the seconds after which it is due again. */
  job(): Promise<number>;
}

/** Why a run failed, if it did. */
export type Failure = string | undefined;

export class RetryingTask {
  readonly #options: TaskOptions;
  readonly #mutex = pLimit(1);
  readonly #backoff = new Backoff({ firstMs: 10_000, maxMs: 900_000 });
  #unfinished = 0;
  #endedAt = 0;
  #waitSeconds = 0;
  #isWanted = false;

  constructor(options: TaskOptions) {
    this.#options = options;
  }

  /** Makes it due at once, unless it is backing off after a failure. */
  markDue(): void {
    this.#isWanted = true;
  }

  /** Does nothing while a run is under way. */
  async runIfDue(): Promise<Failure> {
    const waited = this.#options.clock() - this.#endedAt;
    // A clock that was set back must not put it off.
    const isTime = waited >= this.#waitSeconds || waited < 0;
    const isDue = isTime || (this.#isWanted && this.#backoff.attempts === 0);
    return isDue && this.#unfinished === 0 ? this.run() : undefined;
  }

  /** A run that begins after this call, and after any earlier one has ended. Never rejects. */
  run(): Promise<Failure> {
    this.#unfinished += 1;
    return this.#mutex(() => this.#attempt());
  }

  idle(): Promise<void> {
    return this.#mutex(() => {});
  }

  async #attempt(): Promise<Failure> {
    const { what, clock, onFailure, job } = this.#options;
    this.#isWanted = false;
    try {
      this.#waitSeconds = await job();
      this.#backoff.reset();
      return undefined;
    } catch (error) {
      this.#waitSeconds = this.#backoff.next() / 1000;
      // It may quote a directory, its certificate or a relay.
      const message = `cannot ${what}: ${escapeControls(messageOf(error))}`;
      onFailure(message);
      return message;
    } finally {
      this.#endedAt = clock();
      this.#unfinished -= 1;
    }
  }
}
