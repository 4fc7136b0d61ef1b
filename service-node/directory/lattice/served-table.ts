/**
 * The default backend: one server, and lattice PIR. It shares the table's thread between queries
 * and updates, and starts the thread again if it dies.
 */

import { sleep } from '../../../sdk-ts/common/async.js';
import { Backoff } from '../../../sdk-ts/common/backoff.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import { DIRECTORY_ROUTES, MAX_QUERY_BYTES, queryBytes } from '../../../sdk-ts/wire/directory.js';
import { FairTable } from '../../common/fair-table.js';
import type { Log } from '../../common/log.js';
import type { Backend, RecordSource } from '../backend.js';
import { DirectoryRefusal } from '../refusal.js';
import type { Call } from '../routes.js';
import { TableThread } from './table-thread.js';

interface Waiter<Result> {
  resolve(result: Result): void;
  reject(reason: unknown): void;
}

type Query = Waiter<Uint8Array> & { query: Uint8Array };

export const MAX_WAITING_QUERIES = 64;
/** More would save little, and delay the first of them. */
const QUERIES_PER_PASS = 8;
/** The thread's memory never shrinks, so it is given few values at once. */
const WRITE_STEP = 256;
const RESTART = { firstMs: 250, maxMs: 60_000 };
const OUT_OF_RANGE = 'the query holds a number that is out of range';

export class ServedTable implements Backend {
  readonly noSuchRoute = 'a Postern directory has no such route';
  readonly routes: Backend['routes'] = {
    [DIRECTORY_ROUTES.layout]: { answer: () => this.#currentLayout() },
    [DIRECTORY_ROUTES.query]: {
      maxBytes: MAX_QUERY_BYTES,
      tooLong: () => new DirectoryRefusal('query-length', 'the query is too long for any table'),
      answer: (call) => this.#enqueue(call),
    },
  };
  readonly #source: RecordSource;
  readonly #longestPauseMs: number;
  readonly #log: Log;
  readonly #closing = new AbortController();
  readonly #queries = new FairTable<Query>(MAX_WAITING_QUERIES);
  #changed = new Set<string>();
  #watchers: Waiter<void>[] = [];
  /** Undefined until a thread holds every record: a part of them would give wrong answers. */
  #layout: Uint8Array | undefined;
  #thread: TableThread | undefined;
  #running: Promise<void> | undefined;
  #wake = (): void => {};

  constructor(source: RecordSource, publishSeconds: number, log: Log) {
    this.#source = source;
    this.#longestPauseMs = publishSeconds * 1000;
    this.#log = log;
  }

  start(): Promise<void> {
    this.#running = this.#keepRunning();
    return this.settled();
  }

  #currentLayout(): Uint8Array {
    if (this.#layout === undefined) throw restarting();
    return this.#layout;
  }

  change(key: string): void {
    this.#changed.add(key);
    this.#wake();
  }

  /** Resolves once every change so far is visible. Rejects if the thread dies first. */
  settled(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#closing.signal.throwIfAborted();
      this.#watchers.push({ resolve, reject });
      this.#wake();
    });
  }

  /** A query that is still waiting when `gone` aborts is dropped. */
  #enqueue({ body: query, flow, gone }: Call): Promise<Uint8Array> {
    return new Promise((resolve, reject) => {
      gone.throwIfAborted();
      const refusal = this.#wrongLength(query);
      if (refusal) throw refusal;
      const waiter = { query, resolve, reject };
      const loser = this.#queries.set(waiter, 0, flow);
      loser?.reject(new DirectoryRefusal('busy', 'too many queries are waiting'));
      gone.addEventListener('abort', () => this.#queries.delete(waiter) && reject(gone.reason));
      this.#wake();
    });
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error('the directory is closed'));
    await this.#thread?.end();
    await this.#running;
    for (const { reject } of this.#watchers.splice(0)) reject(this.#closing.signal.reason);
  }

  async #keepRunning(): Promise<void> {
    const { signal } = this.#closing;
    const backoff = new Backoff(RESTART);
    while (!signal.aborted) {
      const began = performance.now();
      this.#thread = new TableThread(() => this.#wake());
      const cause = await this.#serve(this.#thread).catch((error: unknown) => error);
      const failure = new Error(`the table failed: ${messageOf(cause)}`, { cause });
      if (this.#layout && !signal.aborted) this.#log(`${failure.message}; building it again`);
      else if (backoff.attempts > 0 && !signal.aborted) this.#log(failure.message);

      this.#layout = undefined;
      for (const { reject } of this.#takeQueries(Infinity)) reject(restarting());
      for (const { reject } of this.#watchers.splice(0)) reject(failure);
      await this.#thread.end();
      if (performance.now() - began > 10 * RESTART.maxMs) backoff.reset();
      await sleep(backoff.next(), signal);
    }
  }

  /** Runs until the thread ends. */
  async #serve(thread: TableThread): Promise<never> {
    this.#changed = new Set(this.#source.servedKeys());
    await this.#update(thread);
    let [updateMs, updatedAt] = [0, 0];
    while (thread.failure === undefined) {
      if (this.#changed.size === 0) for (const { resolve } of this.#watchers.splice(0)) resolve();
      const queriesWait = this.#queries.size > 0;
      const now = performance.now();
      const pause = pauseAfter(updateMs, this.#longestPauseMs, queriesWait);
      const dueIn = this.#changed.size > 0 ? updatedAt + pause - now : undefined;
      if (dueIn !== undefined && dueIn <= 0) {
        await this.#update(thread);
        updatedAt = performance.now();
        updateMs = updatedAt - now;
      } else if (queriesWait) await this.#answer(thread);
      else await this.#idle(dueIn);
    }
    throw thread.failure;
  }

  async #update(thread: TableThread): Promise<void> {
    const source = this.#source;
    const watchers = this.#watchers.length;
    // Removals go first, to make room.
    const keys = [...this.#changed].sort((a, b) => +source.serves(a) - +source.serves(b));
    this.#changed = new Set();
    for (let at = 0; at < keys.length; at += WRITE_STEP) {
      const step = keys.slice(at, at + WRITE_STEP);
      await thread.run({ kind: 'write', changes: step.map((key) => [key, source.value(key)]) });
    }
    [this.#layout] = await thread.run({ kind: 'publish' });
    for (const { resolve } of this.#watchers.splice(0, watchers)) resolve();
  }

  async #answer(thread: TableThread): Promise<void> {
    const waiters = this.#takeQueries(QUERIES_PER_PASS);
    const queries = waiters.map(({ query }) => query);
    const responses = await thread.run({ kind: 'answer', queries }).catch(() => []);
    for (const [index, { query, resolve, reject }] of waiters.entries()) {
      const response = responses[index];
      if (response === undefined) reject(restarting());
      else if (response.length > 0) resolve(response);
      // The table may have grown while the query waited.
      else reject(this.#wrongLength(query) ?? new DirectoryRefusal('query-range', OUT_OF_RANGE));
    }
  }

  #takeQueries(count: number): Query[] {
    const oldest = [...this.#queries.items()].slice(0, count);
    for (const waiter of oldest) this.#queries.delete(waiter);
    return oldest;
  }

  #wrongLength({ length }: Uint8Array): DirectoryRefusal | undefined {
    const needed = queryBytes(this.#currentLayout());
    if (length === needed) return undefined;
    const message = `a query for this table has ${needed} bytes, not ${length}`;
    return new DirectoryRefusal('query-length', message);
  }

  async #idle(milliseconds: number | undefined): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      if (milliseconds !== undefined) timer = setTimeout(resolve, milliseconds);
    });
    clearTimeout(timer);
  }
}

function restarting(): DirectoryRefusal {
  return new DirectoryRefusal('unavailable', 'the directory is building its table again');
}

/**
 * How long after an update of the table the next may begin. Updates take a quarter of the thread's
 * time; more if the pause would pass `longestMs`, but never over half while queries are waiting.
 */
export function pauseAfter(updateMs: number, longestMs: number, queriesWait: boolean): number {
  const pause = Math.min(3 * updateMs, longestMs);
  return queriesWait ? Math.max(pause, updateMs) : pause;
}
