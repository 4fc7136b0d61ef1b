/** A thread that holds PIR tables, by number. Each task gets one reply, and any error ends it. */

import { randomBytes } from 'node:crypto';
import { parentPort, workerData } from 'node:worker_threads';
import { SEGMENTS } from '../../../sdk-ts/wire/directory.js';
import type { Table } from '../../../wasm-core/pkg/table/table.js';
import { loadTables } from './table-module.js';
import { buffersIn, discard } from './transfer.js';

export type Tasks = typeof TASKS;

const loaded = await loadTables(workerData);
const tables = new Map<number, Table>();

/** Keys are in hexadecimal. */
const TASKS = {
  sharesMemory: () => loaded.sharesMemory,
  create: (keys: number) => keep(new loaded.Table(SEGMENTS, keys)),
  /** No value is a removal. */
  stage(number: number, changes: [key: string, value: Uint8Array | undefined][]): void {
    for (const [key, value] of changes) held(number).stage(Buffer.from(key, 'hex'), value);
  },
  /** Builds the next table, and tells which of `keys` it lacks. */
  update(number: number, keys: string[], mayMove: boolean) {
    const next = mayMove ? held(number).laidOut(randomBytes(32)) : held(number).updated();
    const leftOut = keys.filter((key) => !next.holds(Buffer.from(key, 'hex')));
    return { number: keep(next), layout: next.layout(), leftOut };
  },
  fold: (number: number) => keep(held(number).folded()),
  claim(number: number): void {
    if (!tables.has(number)) tables.set(number, loaded.Table.claim(number));
  },
  drop(number: number): void {
    tables.get(number)?.free();
    tables.delete(number);
  },
  /** A response is empty if the table refuses its query. */
  answer: (number: number, queries: Uint8Array[]) => held(number).answer(queries),
};

parentPort?.on('message', ({ kind, values }: { kind: keyof Tasks; values: unknown[] }) => {
  const reply: unknown = Reflect.apply(TASKS[kind], undefined, values);
  parentPort?.postMessage(reply, buffersIn([reply]));
  discard(buffersIn(values));
});

function keep(table: Table): number {
  const number = table.offer();
  tables.set(number, table);
  return number;
}

function held(number: number): Table {
  const table = tables.get(number);
  if (table === undefined) throw new Error('a task names a table that is gone');
  return table;
}
