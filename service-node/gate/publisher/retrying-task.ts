/** When to repeat a job that can fail. It has no timer: its owner calls it, and the clock decides. */

import { messageOf } from '../../../sdk-ts/errors.js';
import type { Clock } from '../../common/clock.js';

const FIRST_RETRY_SECONDS = 10;
const LONGEST_RETRY_SECONDS = 900;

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
  #latest: Promise<Failure> = Promise.resolve(undefined);
  #unfinished = 0;
  #failures = 0;
  #endedAt = 0;
  #waitSeconds = 0;
  #isWanted = false;

  constructor(options: TaskOptions) {
    this.#options = options;
  }

  /** There is news: makes it due, unless it is waiting after a failure. */
  markDue(): void {
    this.#isWanted = true;
  }

  /** Does nothing while a run is under way. */
  async runIfDue(): Promise<Failure> {
    const waited = this.#options.clock() - this.#endedAt;
    // A clock that was set back must not put it off.
    const isTime = waited >= this.#waitSeconds || waited < 0;
    const isDue = isTime || (this.#isWanted && this.#failures === 0);
    return isDue && this.#unfinished === 0 ? this.run() : undefined;
  }

  /** A run that begins after this call, and after any earlier one has ended. Never rejects. */
  run(): Promise<Failure> {
    this.#unfinished += 1;
    this.#latest = this.#latest.then(() => this.#attempt());
    return this.#latest;
  }

  async idle(): Promise<void> {
    await this.#latest;
  }

  async #attempt(): Promise<Failure> {
    const { what, clock, onFailure, job } = this.#options;
    this.#isWanted = false;
    try {
      this.#waitSeconds = await job();
      this.#failures = 0;
      return undefined;
    } catch (error) {
      const backoff = FIRST_RETRY_SECONDS * 2 ** this.#failures++;
      this.#waitSeconds = Math.min(backoff, LONGEST_RETRY_SECONDS);
      // It may quote a directory, its certificate or a relay.
      const message = `cannot ${what}: ${messageOf(error).replace(/\p{C}/gu, ' ')}`;
      onFailure(message);
      return message;
    } finally {
      this.#endedAt = clock();
      this.#unfinished -= 1;
    }
  }
}
