// @module-tag slow

/** Updates and colliding keys, on a real table whose keys need no signatures. */

import { createHash } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { loadQueries, retrieve } from '#sdk/lookup/lattice/retrieve.js';
import { queryRoute, rowsOf, SEGMENTS, standardLayout } from '#sdk/wire/directory.js';
import { listen } from '#service/common/http/listener.js';
import { ServedTable } from '#service/directory/lattice/served-table.js';
import { createHandler } from '#service/directory/routes.js';
import { Query } from '../../../dist/wasm-core/pkg/query/query.js';
import { hex, seeded, unhex } from '../../../sdk-ts/test/support/fixtures.js';
import { clientOf, holdTasks, layoutOf, watchWorkers } from '../support/directory.js';
import { addressOf } from '../support/gate.js';
import { ask, until } from '../support/http.js';

await loadQueries();

const STEADY = hex(seeded('steady', 32));
const STANDARD = Buffer.from(standardLayout());

/** Two keys with the same three rows, as docs/reference/pir.md places them. */
function colliding(layout) {
  const keyByRows = new Map();
  for (let number = 0; ; number++) {
    const key = Buffer.alloc(32);
    key.writeUInt32LE(number);
    const hash = createHash('shake128', { outputLength: 12 }).update('Postern PIR v1 rows');
    const words = hash.update(layout.subarray(0, 16)).update(key).digest();
    const rows = [0, 4, 8].map((at) => words.readUInt32LE(at) % (rowsOf(layout) / 3)).join();
    if (keyByRows.has(rows)) return [keyByRows.get(rows), hex(key)];
    keyByRows.set(rows, hex(key));
  }
}

async function startTable({ capacity = 2000, layoutSeconds } = {}) {
  const values = new Map([[STEADY, 'first']]);
  const source = {
    servedKeys: () => [...values.keys()],
    serves: (key) => values.has(key),
    value: (key) => (values.has(key) ? Buffer.from(values.get(key)) : undefined),
  };
  const [workers, lines] = [watchWorkers(), []];
  const log = (line) => expect.unreachable(line);
  const options = { capacity: () => capacity, publishSeconds: 0, layoutSeconds };
  const table = new ServedTable(source, options, log);
  onTestFinished(() => table.close());
  await table.start();
  const handle = createHandler(table.routes, '', log);
  const watched = (request, response) => {
    lines.push(request.url);
    handle(request, response);
  };
  const listener = await listen(watched, { host: '127.0.0.1', port: 0, log });
  onTestFinished(() => listener.close());
  const server = addressOf(listener.address);
  const text = (bytes) => bytes && Buffer.from(bytes).toString();

  return {
    table,
    workers,
    layout: () => layoutOf(server),
    set(keys, value) {
      for (const key of keys) {
        if (value === undefined) values.delete(key);
        else values.set(key, value);
        table.change(key);
      }
    },
    /** The value, and the requests that it took. */
    async find(key, rows) {
      lines.length = 0;
      const [answer] = await retrieve(clientOf(server), [unhex(key)], rows);
      return [text(answer().record), ...lines];
    },
    /** The value, or else the layout that the table gives in its place. */
    async findIn(layout, key) {
      const query = new Query(layout, unhex(key), seeded(key, 32));
      const { body } = await ask(server, queryRoute(layout), {
        method: 'POST',
        body: query.request(),
      });
      return body.length === layout.length ? body : text(query.finish(SEGMENTS, body));
    },
  };
}

test('lookups are answered from the old table while the next is built', async () => {
  const { table, workers, set, find } = await startTable();
  const hold = holdTasks(workers.builder, 'update');
  set([STEADY], 'second');
  await until(() => hold.held.length === 1);
  expect(await find(STEADY)).toEqual(['first', queryRoute()]);
  hold.release();
  await table.settled();
  expect(await find(STEADY)).toEqual(['second', queryRoute()]);
});

test('after a new layout the old one is honoured, and further collisions wait', async () => {
  const { table, workers, layout, set, find, findIn } = await startTable();
  expect(await layout()).toEqual(STANDARD);
  const pair = colliding(STANDARD);
  set([...pair, STEADY], 'second');
  await table.settled();
  const moved = await layout();
  expect(moved).not.toEqual(STANDARD);
  for (const key of [...pair, STEADY]) {
    expect(await find(key)).toEqual(['second', queryRoute(), queryRoute(moved)]);
  }
  expect(await findIn(STANDARD, STEADY)).toBe('first');

  // The second of these collides with a key that is served, and must not push it out.
  const [chosen, strangers] = colliding(moved);
  set([chosen], 'chosen');
  await table.settled();
  set([strangers, STEADY], 'third');
  while ((await findIn(moved, STEADY)) !== 'third');
  expect(await layout()).toEqual(moved);
  expect([await findIn(moved, chosen), await findIn(moved, strangers)]).toEqual([
    'chosen',
    undefined,
  ]);

  // Its queries neither wait for an update nor hold one up.
  const hold = holdTasks(workers.builder, 'update');
  set([STEADY], 'fourth');
  await until(() => hold.held.length === 1);
  expect(await findIn(STANDARD, STEADY)).toBe('first');
  expect(hold.seen).not.toContain('answer');
  hold.release();
  expect(await findIn(Buffer.from(moved).fill(1, 0, 16), STEADY)).toEqual(moved);
});

test('a key that a stranger has blocked gets in when the old layout retires', async () => {
  const { table, layout, set, find, findIn } = await startTable({ layoutSeconds: 2 });
  const first = colliding(STANDARD);
  set(first, 'stranger');
  await table.settled();
  const moved = await layout();
  const second = colliding(moved);
  set(second, 'blocked');
  await table.settled();
  const latest = await layout();
  expect(latest).not.toEqual(moved);
  for (const key of second) expect((await find(key))[0]).toBe('blocked');
  expect(await findIn(STANDARD, STEADY)).toEqual(latest);

  // Once the first pair has gone, the next update that may goes back to the standard layout.
  await until(async () => Buffer.isBuffer(await findIn(moved, STEADY)));
  set(first, undefined);
  await table.settled();
  expect(await find(STEADY)).toEqual(['first', queryRoute()]);
});

test('a larger table takes one request if its size is known, and else two', async () => {
  const { table, find } = await startTable({ capacity: 3000 });
  expect(table.notes().at(-1)).toContain('#rows=6144');
  expect(await find(STEADY, 6144)).toEqual(['first', queryRoute()]);
  expect(await find(STEADY)).toEqual(['first', queryRoute(), queryRoute(standardLayout(6144))]);
});
