import { expect, test } from 'vitest';
import { Wallet } from '#sdk/wallet/wallet.js';
import { failure } from './support/fixtures.js';
import { DAY } from './support/protocol.js';

function setUpWallet() {
  const [clock, storage] = [{ now: 0 }, new Map()];
  // A new object each time, since every limit has to outlast a restart.
  return { clock, storage, wallet: () => new Wallet('abc.onion', storage, () => clock.now) };
}

const purse = (key, notAfter, tokens) => ({ key, keyClass: 'work', notAfter, tokens });

test('the token that expires first goes first, among the named keys', async () => {
  const { wallet } = setUpWallet();
  await wallet().add(purse('late', 300, ['c']));
  await wallet().add(purse('unnamed', 100, ['a']));
  await wallet().add(purse('early', 200, ['b']));
  for (const token of ['b', 'c', undefined]) {
    expect(await wallet().take(['late', 'early'])).toBe(token);
  }
  expect(await wallet().balance()).toBe(1);
});

test('expired tokens leave the balance and the storage', async () => {
  const { clock, storage, wallet } = setUpWallet();
  await wallet().add(purse('key', 100, ['stale']));
  clock.now = 99;
  expect(await wallet().balance()).toBe(1);
  clock.now = 100;
  expect(await wallet().take(['key'])).toBeUndefined();
  expect(storage.get('postern:abc.onion')).not.toContain('stale');
});

test.each([60, -3600])('the spend cap lifts once the clock has moved %i seconds', async (later) => {
  const { clock, wallet } = setUpWallet();
  await wallet().add(purse('key', DAY, [...'abcdefghijklm']));
  for (let spend = 0; spend < 12; spend++) await wallet().take(['key']);
  clock.now = 59;
  await expect(wallet().take(['key'])).rejects.toEqual(failure('spend-limit'));
  clock.now = later;
  expect(await wallet().take(['key'])).toBe('a');
});

test('a token earned as the cap is reached is kept for later', async () => {
  const { wallet } = setUpWallet();
  const spendFresh = (token) => wallet().take(['key'], purse('key', DAY, [token]));
  for (const token of 'abcdefghijkl') expect(await spendFresh(token)).toBe(token);
  await expect(spendFresh('m')).rejects.toEqual(failure('spend-limit'));
  expect(await wallet().balance()).toBe(1);
});

test('a ninth key stops all business for a day, and further keys are not stored', async () => {
  const { clock, storage, wallet } = setUpWallet();
  for (const keys of ['abcd', 'efgh', 'abab']) await wallet().witness([...keys]);
  await expect(wallet().witness(['i'])).rejects.toEqual(failure('too-many-keys'));
  const stored = storage.get('postern:abc.onion');
  clock.now = DAY - 1;
  for (const key of 'aj') {
    await expect(wallet().witness([key])).rejects.toEqual(failure('too-many-keys'));
  }
  expect(storage.get('postern:abc.onion')).toBe(stored);
  clock.now = DAY;
  await expect(wallet().witness(['a'])).resolves.toBeUndefined();
});

test('two classes of key that change daily never trip the limits', async () => {
  const { clock, wallet } = setUpWallet();
  for (; clock.now < 30 * DAY; clock.now += 3600) {
    const day = Math.floor(clock.now / DAY);
    const keys = ['work', 'member'].flatMap((name) => [name + day, name + (day - 1)]);
    await expect(wallet().witness(keys)).resolves.toBeUndefined();
  }
});

test.each([
  ['work', 2],
  ['member', 60],
])('a stored %s token lasts about %i days, whatever the site said', async (keyClass, days) => {
  const purses = [{ key: 'key', keyClass, notAfter: 3650 * DAY, tokens: ['a'] }];
  const stored = { version: 1, purses, sightings: [{ key: 'key', at: 0 }], spends: [] };
  for (const firstOpened of [0, days * DAY + 7200]) {
    const { clock, storage, wallet } = setUpWallet();
    storage.set('postern:abc.onion', JSON.stringify(stored));
    for (clock.now = firstOpened; clock.now <= days * DAY; clock.now += DAY) {
      expect(await wallet().balance()).toBe(1);
    }
    expect(await wallet().balance()).toBe(0);
  }
});

test('a clock that is behind for a while costs no token', async () => {
  const { clock, wallet } = setUpWallet();
  clock.now = 100 * DAY;
  await wallet().add(purse('key', 101 * DAY, ['a']));
  clock.now = 10 * DAY;
  await wallet().witness(['key']);
  await wallet().balance();
  clock.now = 100 * DAY;
  expect(await wallet().balance()).toBe(1);
});

test("further tokens for a pass are never a member's, and stop at fifteen a minute", async () => {
  const { clock, wallet } = setUpWallet();
  await wallet().add({ ...purse('member', DAY, ['m']), keyClass: 'member' });
  await wallet().add(purse('key', DAY, Array(17).fill('w')));
  const takeMore = () => wallet().takeForTopUp(['member', 'key']);
  for (let spend = 0; spend < 15; spend++) expect(await takeMore()).toBe('w');
  clock.now = 59;
  expect([await takeMore(), await wallet().take(['key'])]).toEqual([undefined, 'w']);
  clock.now = 60;
  expect([await takeMore(), await takeMore()]).toEqual(['w', undefined]);
});
