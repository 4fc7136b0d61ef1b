/** Files that a gate can serve without. On a full or read-only disk they are made once that is possible. */

import { messageOf } from '../../../sdk-ts/errors.js';
import type { Log } from '../../common/log.js';

const INTERVAL_MS = 2000;

export class FileKeeper {
  readonly #log: Log;
  readonly #tasks: (() => Promise<void>)[] = [];
  #timer: NodeJS.Timeout | undefined;
  #round: Promise<void> | undefined;

  constructor(log: Log) {
    this.#log = log;
  }

  /** Runs `ensure` now and in every round. It must do nothing if `what` is in order. */
  async add(what: string, ensure: () => Promise<void>): Promise<void> {
    let hasFailed = false;
    const task = async (): Promise<void> => {
      try {
        await ensure();
        if (hasFailed) this.#log(`made ${what}`);
        hasFailed = false;
      } catch (error) {
        if (!hasFailed) this.#log(`cannot make ${what}, and will keep trying: ${messageOf(error)}`);
        hasFailed = true;
      }
    };
    this.#tasks.push(task);
    await task();
  }

  start(): void {
    this.#timer = setInterval(() => {
      this.#round ??= this.#runAll().finally(() => {
        this.#round = undefined;
      });
    }, INTERVAL_MS).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#round;
  }

  async #runAll(): Promise<void> {
    for (const task of this.#tasks) await task();
  }
}
