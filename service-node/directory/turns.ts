/** Runs jobs in the order in which they came, with a cap on those that strangers have waiting. */

import { FairTable } from '../common/fair-table.js';
import { DirectoryRefusal } from './refusal.js';

interface Waiter {
  start(): void;
  reject(reason: unknown): void;
}

interface TurnsOptions {
  places: number;
  /** How many run at a time. */
  atOnce: number;
  /** The message for one that loses its place. */
  whenFull: string;
}

export class Turns {
  readonly #waiting = new Set<Waiter>();
  readonly #strangers: FairTable<Waiter>;
  readonly #whenFull: string;
  #free: number;

  constructor({ places, atOnce, whenFull }: TurnsOptions) {
    this.#strangers = new FairTable(places);
    this.#free = atOnce;
    this.#whenFull = whenFull;
  }

  /** A job with a `flow` is a stranger's, and may lose its place while it waits. */
  run<Result>(job: () => Promise<Result>, flow?: object): Promise<Result> {
    return new Promise((resolve, reject) => {
      const start = async (): Promise<void> => {
        try {
          resolve(await job());
        } catch (error) {
          reject(error);
        }
        this.#free += 1;
        this.#startNext();
      };
      const waiter = { start, reject };
      this.#waiting.add(waiter);
      const loser = flow && this.#strangers.set(waiter, 0, flow);
      if (loser) {
        this.#waiting.delete(loser);
        loser.reject(new DirectoryRefusal('busy', this.#whenFull));
      }
      this.#startNext();
    });
  }

  #startNext(): void {
    const [next] = this.#waiting;
    if (next === undefined || this.#free === 0) return;
    this.#free -= 1;
    this.#waiting.delete(next);
    this.#strangers.delete(next);
    // Not from this stack, which a long line of jobs that throw at once would overflow.
    queueMicrotask(next.start);
  }
}
