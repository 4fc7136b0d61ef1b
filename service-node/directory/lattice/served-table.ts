/**
 * The default backend: one server, and lattice PIR. It decides which table answers a query and when
 * the next is built, and starts the threads again if one dies.
 */

import { hex } from '@scure/base';
import { sleep } from '../../../sdk-ts/common/async.js';
import { Backoff } from '../../../sdk-ts/common/backoff.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import { equalPublic } from '../../../sdk-ts/wire/bytes.js';
import {
  DIRECTORY_ROUTES,
  MAX_QUERY_BYTES,
  queryBytes,
  rowsOf,
  standardLayout,
  USUAL_ROWS,
} from '../../../sdk-ts/wire/directory.js';
import type { Log } from '../../common/log.js';
import { describeEngine, engineInUse } from '../../common/native.js';
import type { Backend, RecordSource } from '../backend.js';
import { DirectoryRefusal } from '../refusal.js';
import type { Call } from '../routes.js';
import { type QueryQueue, restarting } from './query-queue.js';
import { TableThreads } from './table-threads.js';
import { Tables } from './tables.js';

export interface TableOptions {
  /** How many records the table must have room for. It is read each time the threads start. */
  capacity(): number;
  /** The longest pause between two updates. */
  publishSeconds: number;
  /** How long an old layout is honoured, and so the least time between two changes of layout. */
  layoutSeconds?: number;
}

interface Watcher {
  resolve(): void;
  reject(reason: unknown): void;
}

const LAYOUT_SECONDS = 60;
const RESTART = { firstMs: 250, maxMs: 60_000 };

export class ServedTable implements Backend {
  readonly noSuchRoute = 'a Postern directory has no such route';
  readonly routes: Backend['routes'] = {
    [DIRECTORY_ROUTES.layout]: { answer: () => this.#current().layout },
    [DIRECTORY_ROUTES.query]: {
      maxBytes: MAX_QUERY_BYTES,
      tooLong: () => new DirectoryRefusal('query-length', 'the query is too long for any table'),
      answer: (call) => this.#answer(call),
    },
  };
  readonly #source: RecordSource;
  readonly #options: TableOptions;
  readonly #log: Log;
  readonly #closing = new AbortController();
  #changed = new Set<string>();
  #watchers: Watcher[] = [];
  #tables: Tables | undefined;
  #threads: TableThreads | undefined;
  #running: Promise<void> | undefined;
  #wake = (): void => {};

  constructor(source: RecordSource, options: TableOptions, log: Log) {
    this.#source = source;
    this.#options = options;
    this.#log = log;
  }

  start(): Promise<void> {
    this.#running = this.#keepRunning();
    return this.settled();
  }

  notes(): string[] {
    const rows = rowsOf(this.#current().layout);
    const advice = `end this directory's address with #rows=${rows}: it saves each lookup a round trip`;
    return [
      `arithmetic: ${describeEngine(engineInUse())}`,
      ...(rows === USUAL_ROWS ? [] : [advice]),
    ];
  }

  change(key: string): void {
    this.#changed.add(key);
    this.#wake();
  }

  /** Resolves once every change so far is visible. Rejects if a thread dies first. */
  settled(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#closing.signal.throwIfAborted();
      this.#watchers.push({ resolve, reject });
      this.#wake();
    });
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error('the directory is closed'));
    await this.#threads?.end();
    await this.#running;
    for (const { reject } of this.#watchers.splice(0)) reject(this.#closing.signal.reason);
  }

  #current(): QueryQueue {
    const current = this.#tables?.current;
    if (current === undefined) throw restarting();
    return current;
  }

  /** A query for a layout that no table has gets only the right one, which costs no pass. */
  #answer(call: Call): Uint8Array | Promise<Uint8Array> {
    const [{ length }, queue] = [call.body, this.#queueFor(call)];
    if (queue === undefined) return this.#current().layout;
    const needed = queryBytes(queue.layout);
    if (length === needed) return queue.answer(call);
    const message = `a query for this table has ${needed} bytes, not ${length}`;
    throw new DirectoryRefusal('query-length', message);
  }

  #queueFor({ parameters, body }: Call): QueryQueue | undefined {
    const [current, named] = [this.#current(), parameters.get('layout')];
    if (named === null) return current;
    if (named !== 'standard') {
      return [current, this.#tables?.previous].find((it) => it && hex.encode(it.layout) === named);
    }
    // Every new lookup begins so, and must not be given the old table's values.
    const isStandard = equalPublic(current.layout, standardLayout(rowsOf(current.layout)));
    return isStandard && body.length === queryBytes(current.layout) ? current : undefined;
  }

  async #keepRunning(): Promise<void> {
    const { signal } = this.#closing;
    const backoff = new Backoff(RESTART);
    while (!signal.aborted) {
      const began = performance.now();
      this.#threads = new TableThreads(() => this.#wake());
      const cause = await this.#keepUpdating(this.#threads).catch((error: unknown) => error);
      const failure = new Error(`the table failed: ${messageOf(cause)}`, { cause });
      const hasServed = this.#tables?.current !== undefined;
      if (hasServed && !signal.aborted) this.#log(`${failure.message}; building it again`);
      else if (backoff.attempts > 0 && !signal.aborted) this.#log(failure.message);

      this.#tables = undefined;
      for (const { reject } of this.#watchers.splice(0)) reject(failure);
      await this.#threads.end();
      if (performance.now() - began > 10 * RESTART.maxMs) backoff.reset();
      await sleep(backoff.next(), signal);
    }
  }

  /** Runs until a thread ends. */
  async #keepUpdating(threads: TableThreads): Promise<never> {
    const { capacity, publishSeconds, layoutSeconds = LAYOUT_SECONDS } = this.#options;
    const tables = await Tables.open(threads, capacity());
    this.#tables = tables;
    this.#changed = new Set(this.#source.servedKeys());
    const deferred = new Set<string>();
    await this.#update(tables, deferred);
    let [updateAt, retireAt] = [0, Infinity];
    while (threads.failure === undefined) {
      const now = performance.now();
      const dueAt = this.#changed.size > 0 ? updateAt : Infinity;
      if (now >= retireAt) {
        await tables.retirePrevious();
        retireAt = Infinity;
        for (const key of deferred) this.#changed.add(key);
      } else if (now >= dueAt) {
        await this.#update(tables, deferred);
        const done = performance.now();
        updateAt = done + pauseAfter(done - now, 1000 * publishSeconds);
        if (tables.previous) retireAt = Math.min(retireAt, done + 1000 * layoutSeconds);
      } else {
        if (this.#changed.size + deferred.size === 0) this.#release(this.#watchers.length);
        await this.#idle(Math.min(dueAt, retireAt) - now);
      }
    }
    throw threads.failure;
  }

  /** `deferred` has the keys that wait for a new layout. */
  async #update(tables: Tables, deferred: Set<string>): Promise<void> {
    const [keys, watchers] = [[...this.#changed], this.#watchers.length];
    this.#changed = new Set();
    for (const key of keys) deferred.delete(key);
    for (const key of await tables.update(keys, this.#source)) deferred.add(key);
    if (deferred.size === 0) this.#release(watchers);
  }

  #release(count: number): void {
    for (const { resolve } of this.#watchers.splice(0, count)) resolve();
  }

  async #idle(milliseconds: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      if (milliseconds < Infinity) timer = setTimeout(resolve, milliseconds);
    });
    clearTimeout(timer);
  }
}

/** Updates take a quarter of the time, or more if the pause between two would pass `longestMs`. */
export function pauseAfter(updateMs: number, longestMs: number): number {
  return Math.min(3 * updateMs, longestMs);
}
