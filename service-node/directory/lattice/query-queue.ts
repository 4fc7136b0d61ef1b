/** The queries that wait for the table of one layout. They share passes over it. */

import { FairTable } from '../../common/fair-table.js';
import { DirectoryRefusal } from '../refusal.js';
import type { Call } from '../routes.js';
import type { Run } from './table-threads.js';

export const MAX_WAITING_QUERIES = 64;

export interface HeldTable {
  thread: Run;
  number: number;
  queriesPerPass: number;
}

interface Waiter {
  query: Uint8Array;
  resolve(response: Uint8Array): void;
  reject(reason: unknown): void;
}

const OUT_OF_RANGE = 'the query holds a number that is out of range';

export class QueryQueue {
  readonly layout: Uint8Array;
  /** The next pass is over this one. */
  table: HeldTable;
  readonly #waiters = new FairTable<Waiter>(MAX_WAITING_QUERIES);
  #isAnswering = false;

  constructor(layout: Uint8Array, table: HeldTable) {
    this.layout = layout;
    this.table = table;
  }

  /** A query that is still waiting when `gone` aborts is dropped. */
  answer({ body: query, flow, gone }: Call): Promise<Uint8Array> {
    return new Promise((resolve, reject) => {
      gone.throwIfAborted();
      const waiter = { query, resolve, reject };
      const loser = this.#waiters.set(waiter, 0, flow);
      loser?.reject(new DirectoryRefusal('busy', 'too many queries are waiting'));
      gone.addEventListener('abort', () => this.#waiters.delete(waiter) && reject(gone.reason));
      if (!this.#isAnswering) void this.#answerAll();
    });
  }

  /** Gives all that still wait the same reply. */
  dismiss(reply: Uint8Array): void {
    for (const { resolve } of this.#take(Infinity)) resolve(reply);
  }

  async #answerAll(): Promise<void> {
    this.#isAnswering = true;
    while (this.#waiters.size > 0) {
      const { thread, number, queriesPerPass } = this.table;
      const waiters = this.#take(queriesPerPass);
      const queries = waiters.map(({ query }) => query);
      const responses = await thread('answer', number, queries).catch(() => []);
      for (const [index, { resolve, reject }] of waiters.entries()) {
        const response = responses[index];
        if (response === undefined) reject(restarting());
        else if (response.length > 0) resolve(response);
        else reject(new DirectoryRefusal('query-range', OUT_OF_RANGE));
      }
    }
    this.#isAnswering = false;
  }

  #take(count: number): Waiter[] {
    const oldest = [...this.#waiters.items()].slice(0, count);
    for (const waiter of oldest) this.#waiters.delete(waiter);
    return oldest;
  }
}

export function restarting(): DirectoryRefusal {
  return new DirectoryRefusal('unavailable', 'the directory is building its table again');
}
