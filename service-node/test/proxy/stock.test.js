import { expect, test } from 'vitest';
import { platform } from '#platform';
import { toBase64url } from '#sdk/wire/bytes.js';
import { systemClock } from '#service/common/clock.js';
import { openWalletFolder, Stock } from '#service/proxy/stock.js';
import { scratchFolder } from '../support/folder.js';
import { startGate } from '../support/gate.js';
import { keysOf } from '../support/tokens.js';

const stockAt = (
  gate,
  storage,
  lists = [],
  allowsUnchecked = false,
  connect = () => platform.createTransport(),
) =>
  new Stock({
    origin: new URL(gate.origin),
    site: gate.host,
    storage,
    clock: systemClock,
    connect,
    commitments: () => lists,
    allowsUnchecked,
  });

test('tokens are earned when few are left, outlast a restart, and each is given once', async () => {
  const [gate, folder] = [await startGate(), scratchFolder()];
  const taken = [];
  for (const expected of [16, 0]) {
    const storage = await openWalletFolder(folder);
    const stock = stockAt(gate, storage, [], true);
    expect(await stock.topUp()).toBe(expected);
    taken.push(...(await Promise.all([stock.take(), stock.take(), stock.take()])));
    await storage.close();
  }
  for (const [id, data] of taken.entries()) {
    expect(await gate.core.introductions.admits({ site: gate.host, id, effort: 0, data })).toBe(
      true,
    );
  }
});

test('nothing is earned or spent under a key that the commitments lack or have replaced', async () => {
  const gate = await startGate();
  const listed = (await keysOf(gate)).map((it) => ({ ...it, key: toBase64url(it.publicKey) }));
  const other = { ...listed[0], key: 'another' };
  const storage = new Map();
  await expect(stockAt(gate, storage, [[other]]).topUp()).rejects.toThrow('could mark you');
  expect(await stockAt(gate, storage, [listed]).topUp()).toBe(16);
  await expect(stockAt(gate, storage).take()).rejects.toThrow(
    "no directory has the site's token keys",
  );
  expect(await stockAt(gate, storage, [listed, [other]]).take()).toBeUndefined();
  expect(await stockAt(gate, storage, [[...listed, other]]).take()).toBeUndefined();
  expect(await stockAt(gate, storage, [listed]).take()).toHaveLength(99);
});

test('once a site has had a list, its absence releases nothing more, even after a restart', async () => {
  const [gate, folder] = [await startGate(), scratchFolder()];
  const listed = (await keysOf(gate)).map((it) => ({ ...it, key: toBase64url(it.publicKey) }));
  const before = await openWalletFolder(folder);
  expect(await stockAt(gate, before, [], true).topUp()).toBe(16);
  const others = [[{ ...listed[0], key: 'another' }]];
  expect(await stockAt(gate, before, others, true).take()).toBeUndefined();
  await before.close();

  const storage = await openWalletFolder(folder);
  expect(await stockAt(gate, storage, [], true).take()).toBeUndefined();
  await expect(stockAt(gate, storage, [], true).topUp()).rejects.toThrow('could mark you');
  expect(await stockAt(gate, storage, [listed], true).take()).toHaveLength(99);
  expect(await stockAt(gate, storage, [], true).take()).toHaveLength(99);
  await storage.close();
});

test('tokens are not kept if another circuit is shown another key', async () => {
  const [gate, other, storage] = [await startGate(), await startGate(), new Map()];
  const origins = [gate.origin, other.origin];
  const connect = () => {
    const origin = origins.shift();
    return { send: ({ pathname }, init) => fetch(origin + pathname, init) };
  };
  const stock = stockAt(gate, storage, [], true, connect);
  await expect(stock.topUp()).rejects.toThrow('could mark you');
  expect(await stock.take()).toBeUndefined();
});
