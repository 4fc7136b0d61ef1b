import { expect, onTestFinished, test } from 'vitest';
import { queryBytes } from '#sdk/wire/directory.js';
import { TableThreads } from '#service/directory/lattice/table-threads.js';
import { Tables } from '#service/directory/lattice/tables.js';
import { buffersIn, discard } from '#service/directory/lattice/transfer.js';

test('discarded bytes are freed without a collection', () => {
  const size = 64 * 2 ** 20;
  const bytes = new Uint8Array(size);
  const before = process.memoryUsage().arrayBuffers;
  discard(
    buffersIn([
      7,
      [
        ['key', bytes],
        ['other', undefined],
      ],
      bytes.subarray(1),
    ]),
  );
  expect(bytes.length).toBe(0);
  expect(before - process.memoryUsage().arrayBuffers).toBeGreaterThanOrEqual(size);
});

test("values and queries move to the table's threads, and leave no copy", async () => {
  const threads = new TableThreads(() => {}, 1);
  onTestFinished(() => threads.end());
  const [tables, value] = [await Tables.open(threads, 1), new Uint8Array(100)];
  await tables.update(['ab'.repeat(32)], { serves: () => true, value: () => value });
  const { table, layout } = tables.current;
  const query = new Uint8Array(queryBytes(layout));
  const [response] = await table.thread('answer', table.number, [query]);
  expect([value.length, query.length]).toEqual([0, 0]);
  expect(response.subarray(0, layout.length)).toEqual(layout);
});
