import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import { expect, onTestFinished, test } from 'vitest';
import { openFile } from '#service/store/open.js';
import { scratchFolder } from '../support/folder.js';

const NOW = 1_800_000_000;
const [A, B, C] = [1, 2, 3].map((byte) => Buffer.alloc(32, byte));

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
  return store;
}

async function withTable(path, name, use) {
  const root = open({ path, noSubdir: true });
  const result = use(root.openDB({ name }));
  await root.close();
  return result;
}

test.each([1, 3])('of 200 uses at once, a limit of %i lets that many through', async (limit) => {
  const store = await storeAt();
  const outcomes = await Promise.all(
    Array.from({ length: 200 }, () => store.record(ledgerOf('key'), A, limit)),
  );
  const taken = outcomes.filter((outcome) => outcome !== 'limit-reached');
  expect(taken).toEqual(['recorded', 'repeated', 'repeated'].slice(0, limit));
});

test('ledgers that differ in name or expiry share nothing', async () => {
  const store = await storeAt();
  for (const ledger of [ledgerOf('a', NOW, 1), ledgerOf('b', NOW, 1), ledgerOf('a', NOW + 1, 1)]) {
    expect(await store.record(ledger, A, 1)).toBe('recorded');
  }
});

test('a full ledger takes no new id but still counts its own, after a restart too', async () => {
  const path = newPath();
  const ledger = ledgerOf('key', NOW, 2);
  const before = await storeAt(path);
  const outcomes = await Promise.all([A, B, C].map((id) => before.record(ledger, id, 2)));
  expect(outcomes).toEqual(['recorded', 'recorded', 'ledger-full']);
  await before.close();

  const after = await storeAt(path);
  expect(await after.record(ledger, C, 2)).toBe('ledger-full');
  expect(await after.record(ledger, A, 2)).toBe('repeated');
  expect(await after.record(ledger, A, 2)).toBe('limit-reached');
});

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

test('a clock set back does not revive what was pruned, after a restart too', async () => {
  const path = newPath();
  const before = await storeAt(path);
  await before.record(ledgerOf('key'), A, 1);
  await before.prune(NOW + 5000);
  await before.close();

  const after = await storeAt(path);
  await after.prune(NOW - 5000);
  expect(await after.record(ledgerOf('key'), A, 1)).toBe('ledger-expired');
  expect(await after.record(ledgerOf('key', NOW + 1), A, 1)).toBe('recorded');
});

test('a ledger that need not stay expired neither bars others nor is barred', async () => {
  const store = await storeAt();
  const work = (expires) => ({ ...ledgerOf('work', expires), staysExpired: false });
  await store.record(ledgerOf('key'), A, 1);
  await store.record(work(NOW + 3600), A, 1);
  await store.prune(NOW + 3600);

  expect(await store.record(ledgerOf('key'), A, 1)).toBe('ledger-expired');
  expect(await store.record(ledgerOf('key', NOW + 1), A, 1)).toBe('recorded');
  expect(await store.record(work(NOW), A, 1)).toBe('recorded');
  expect(await store.record(work(NOW + 3600), A, 1)).toBe('recorded');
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
