// What every store promises.
import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Secret } from '#service/common/secret.js';
import { openStore } from '#service/gate/store/open.js';
import { startRedis } from '#support/redis.js';
import { scratchFolder } from '../../support/folder.js';
import { lacks } from '../../support/programs.js';

/** In the past, since Redis prunes nothing that is live by its own clock. */
const NOW = 1_600_000_000;
const [A, B, C] = [1, 2, 3].map((byte) => Buffer.alloc(32, byte));

const ledgerOf = (name, expires = NOW, capacity = 10_000) => ({
  name: Buffer.from(name),
  expires,
  capacity,
  staysExpired: true,
});

describe('LMDB', () => contract(() => ({ data: scratchFolder() })));

describe.skipIf(lacks('redis-server'))('Redis', () => {
  let redis;
  beforeAll(async () => {
    redis = await startRedis();
  });
  afterAll(() => redis?.close());
  contract(() => ({ url: redis.url, secret: new Secret(randomBytes(32)) }));
});

function contract(newPlace) {
  async function storeAt(place = newPlace()) {
    const store = await openStore({ ...place, isSecretOld: false, log() {} });
    onTestFinished(() => store.close());
    await store.inspect();
    return store;
  }

  test.each([1, 3])('of 200 uses at once, a limit of %i lets that many through', async (limit) => {
    const store = await storeAt();
    const outcomes = await Promise.all(
      Array.from({ length: 200 }, () => store.record(ledgerOf('key'), A, limit)),
    );
    const taken = outcomes.filter((outcome) => outcome !== 'limit-reached');
    expect(taken).toEqual(['recorded', 'repeated', 'repeated'].slice(0, limit));
  });

  test('a batch is counted whole or not at all, and a tally only rises', async () => {
    const [store, ledger] = [await storeAt(), ledgerOf('key')];
    const outcomes = [];
    for (const uses of [16, 16, 12]) outcomes.push(await store.record(ledger, A, 28, uses));
    expect(outcomes).toEqual(['recorded', 'limit-reached', 'repeated']);
    const tallies = [];
    for (const least of [undefined, 5, 3]) tallies.push(await store.tally(ledger, B, least));
    expect([...tallies, await store.tally(ledger, A)]).toEqual([0, 5, 5, 28]);
  });

  test('once reopened, it takes no lasting record from a gate that has not looked again', async () => {
    const place = newPlace();
    const [one, other] = [await storeAt(place), await storeAt(place)];
    await one.record(ledgerOf('key'), A, 1);
    await one.prune(NOW);
    expect(await one.swap('name', undefined, 'new keys', NOW - 1)).toBe(false);
    expect(await one.swap('name', undefined, 'new keys', NOW)).toBe(true);
    expect(await other.record(ledgerOf('key'), A, 1)).toBe('unverified');
    expect(await other.inspect()).toEqual({ values: { name: 'new keys' }, forgottenUntil: 0 });
    expect(await other.record(ledgerOf('new key'), A, 1)).toBe('recorded');
  });

  test('ledgers that differ in name or expiry share nothing', async () => {
    const store = await storeAt();
    for (const ledger of [
      ledgerOf('a', NOW, 1),
      ledgerOf('b', NOW, 1),
      ledgerOf('a', NOW + 1, 1),
    ]) {
      expect(await store.record(ledger, A, 1)).toBe('recorded');
    }
  });

  test('a full ledger takes no new id but still counts its own, after a restart too', async () => {
    const place = newPlace();
    const ledger = ledgerOf('key', NOW, 2);
    const before = await storeAt(place);
    const outcomes = await Promise.all([A, B, C].map((id) => before.record(ledger, id, 2)));
    expect(outcomes).toEqual(['recorded', 'recorded', 'ledger-full']);
    await before.close();

    const after = await storeAt(place);
    expect(await after.record(ledger, C, 2)).toBe('ledger-full');
    expect(await after.record(ledger, A, 2)).toBe('repeated');
    expect(await after.record(ledger, A, 2)).toBe('limit-reached');
  });

  test('a clock set back does not revive what was pruned, after a restart too', async () => {
    const place = newPlace();
    const before = await storeAt(place);
    await before.record(ledgerOf('key'), A, 1);
    await before.prune(NOW + 5000);
    await before.close();

    const after = await storeAt(place);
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

  test('pruning forgets a ledger when it expires, and no sooner', async () => {
    const store = await storeAt();
    const [old, live] = [NOW, NOW + 1].map((at) => ({
      ...ledgerOf('work', at),
      staysExpired: false,
    }));
    for (const ledger of [old, live]) await store.record(ledger, A, 1);
    await store.prune(NOW);
    expect(await store.record(old, A, 1)).toBe('recorded');
    expect(await store.record(live, A, 1)).toBe('limit-reached');
  });

  test('one of many swaps wins, and its value outlasts pruning and a restart', async () => {
    const place = newPlace();
    const before = await storeAt(place);
    expect(await before.read('name')).toBeUndefined();
    expect(await before.swap('name', '', 'empty is not missing')).toBe(false);
    const won = await Promise.all(['a', 'b', 'c'].map((it) => before.swap('name', undefined, it)));
    expect(won).toEqual([true, false, false]);
    expect(await before.swap('name', 'b', 'x')).toBe(false);
    expect(await before.swap('name', 'a', 'é')).toBe(true);
    await before.prune(NOW);
    await before.close();
    expect(await (await storeAt(place)).read('name')).toBe('é');
    expect(await (await storeAt()).read('name')).toBeUndefined();
  });
}
