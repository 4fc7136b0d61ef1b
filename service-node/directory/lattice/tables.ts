/**
 * The table that answers, and the one from before the last change of layout. The next is built
 * beside them, so no query waits for it.
 */

import { equalPublic } from '../../../sdk-ts/wire/bytes.js';
import type { RecordSource } from '../backend.js';
import { MAX_WAITING_QUERIES, QueryQueue } from './query-queue.js';
import type { Run, TableThreads } from './table-threads.js';

/** More would save little, and delay the first of them. */
const QUERIES_PER_PASS = 16;
/** Values are read from the store for the builder, so it is given few at once. */
const STAGE_STEP = 256;

export class Tables {
  /** Undefined until one holds every record: a part of them would give wrong answers. */
  current: QueryQueue | undefined;
  /** While there is one, the layout stays as it is. */
  previous: QueryQueue | undefined;
  readonly #threads: TableThreads;
  readonly #builder: Run;
  readonly #answerer: Run;
  /** The number of the table that the next is built from. */
  #latest: number;

  private constructor(threads: TableThreads, answerer: Run, empty: number) {
    this.#threads = threads;
    this.#builder = threads.builder;
    this.#answerer = answerer;
    this.#latest = empty;
  }

  static async open(threads: TableThreads, capacity: number): Promise<Tables> {
    const [answerer, empty] = await Promise.all([
      threads.answerer,
      threads.builder('create', capacity),
    ]);
    return new Tables(threads, answerer, empty);
  }

  /** Resolves to the new keys that collide, which have to wait until the layout may change. */
  async update(keys: string[], source: RecordSource): Promise<string[]> {
    // Taken at one moment, or a record could come in before the one whose place it took has gone.
    const served = new Set(keys.filter((key) => source.serves(key)));
    await this.#foldPrevious();
    const old = this.#latest;
    for (let at = 0; at < keys.length; at += STAGE_STEP) {
      const changes = keys
        .slice(at, at + STAGE_STEP)
        .map((key): [string, Uint8Array | undefined] => [
          key,
          served.has(key) ? source.value(key) : undefined,
        ]);
      await this.#builder('stage', old, changes);
    }
    const mayMove = this.previous === undefined;
    const { number, layout, leftOut } = await this.#builder('update', old, [...served], mayMove);
    await this.#answerer('claim', number);
    this.#latest = number;

    const table = { thread: this.#answerer, number, queriesPerPass: QUERIES_PER_PASS };
    if (this.current && equalPublic(layout, this.current.layout)) this.current.table = table;
    else [this.previous, this.current] = [this.current, new QueryQueue(layout, table)];
    if (this.previous?.table.number !== old) await this.#drop(old);
    return leftOut;
  }

  /** Stops answering in the old layout. */
  async retirePrevious(): Promise<void> {
    const { previous, current } = this;
    if (!previous || !current) return;
    this.previous = undefined;
    previous.dismiss(current.layout);
    const { thread, number } = previous.table;
    // The archivist may be in a long pass. If it dies, the threads say so.
    thread('drop', number).catch(() => {});
    await this.#drop(number);
  }

  /** There is memory for two whole tables. A folded one is slow, so it gets its own thread. */
  async #foldPrevious(): Promise<void> {
    const { previous } = this;
    if (!previous || previous.table.queriesPerPass !== QUERIES_PER_PASS) return;
    const whole = previous.table.number;
    const number = await this.#builder('fold', whole);
    const thread = await this.#threads.archivist();
    await thread('claim', number);
    previous.table = { thread, number, queriesPerPass: MAX_WAITING_QUERIES };
    await this.#drop(whole);
  }

  /** The last to drop a table frees its memory, which must not hold up queries. */
  async #drop(number: number): Promise<void> {
    await this.#answerer('drop', number);
    await this.#builder('drop', number);
  }
}
