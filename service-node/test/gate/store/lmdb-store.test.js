import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import { expect, onTestFinished, test } from 'vitest';
import { openFile } from '#service/gate/store/open.js';
import { scratchFolder } from '../../support/folder.js';

const NOW = 1_800_000_000;
const A = Buffer.alloc(32, 1);

const ledgerOf = (name, expires = NOW, capacity = 10_000) => ({
  name: Buffer.from(name),
  expires,
  capacity,
  staysExpired: true,
});
const newPath = () => join(scratchFolder(), 'spent.mdb');

async function storeAt(path = newPath()) {
  const store = await openFile(path);
  onTestFinished(() => store.close());
  await store.inspect();
  return store;
}

async function withTable(path, name, use) {
  const root = open({ path, noSubdir: true });
  const result = use(root.openDB({ name }));
  await root.close();
  return result;
}

test('pruning drops every expired record and no other', async () => {
  const path = newPath();
  const store = await storeAt(path);
  const [expired, live] = [ledgerOf('old'), ledgerOf('new', NOW + 1)];
  await Promise.all(Array.from({ length: 1300 }, () => store.record(expired, randomBytes(32), 1)));
  await store.record(live, A, 1);

  await store.prune(NOW - 1);
  expect(await store.record(expired, A, 1)).toBe('recorded');
  await store.prune(NOW);
  expect(await store.record(live, A, 1)).toBe('limit-reached');
  await store.close();
  for (const name of ['uses', 'ledgers']) {
    expect(await withTable(path, name, (table) => table.getStats().entryCount)).toBe(1);
  }
});

test('a store of a newer format is refused and left untouched', async () => {
  const path = newPath();
  await withTable(path, 'meta', (table) => table.putSync('version', 2));
  const bytes = readFileSync(path);
  await expect(openFile(path)).rejects.toThrow('it has format 2, and this Postern reads format 1');
  expect(readFileSync(path).equals(bytes)).toBe(true);
});

test("another program's database is refused", async () => {
  const path = newPath();
  await withTable(path, 'customers', (table) => table.putSync('alice', 1));
  await expect(openFile(path)).rejects.toThrow('its tables are missing');
});

test('a store from before named values opens, with its records', async () => {
  const path = newPath();
  const before = await storeAt(path);
  await before.record(ledgerOf('key'), A, 1);
  await before.close();
  await withTable(path, 'values', (table) => table.dropSync());

  const after = await storeAt(path);
  expect(await after.swap('name', undefined, 'value')).toBe(true);
  expect(await after.record(ledgerOf('key'), A, 1)).toBe('limit-reached');
});
