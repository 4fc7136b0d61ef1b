import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { formatKept, parseKept } from '#extension/background/site-record.js';
import { KeyCheck, MAX_WAIT_MS, REFRESH_SECONDS } from '#sdk/lookup/key-check.js';

const DAY = 86_400;
const NOW = 100.5 * DAY;
const CONTRADICTED = { code: 'key-contradicted' };
const UNCONFIRMED = { code: 'key-unconfirmed' };

/** Keys are named by the day on which they start. */
const listOf = (...days) =>
  days.map((day) => {
    const terms = { notBefore: day * DAY, notAfter: (day + 2) * DAY };
    return { type: 5, keyClass: 'work', key: `${day}`, ...terms };
  });
const HONEST = listOf(99, 100, 101);
const issuing = (key) => ({ key, keyClass: 'work' });

beforeEach(() => vi.useFakeTimers({ now: NOW * 1000 }));
afterEach(() => vi.useRealTimers());

/** `fixtures.lists` is what each chosen directory answers, after its `fixtures.delayMs`. */
function setUp(lists, record = { named: [], seen: [], lists: [] }) {
  const fixtures = { lists, delayMs: {}, lookups: [], record };
  const check = new KeyCheck(record, {
    directories: () => Object.keys(fixtures.lists),
    lookUp() {
      fixtures.lookups.push(Date.now() / 1000 - NOW);
      return Object.entries(fixtures.lists).map(async ([url, tokenKeys]) => {
        const delay = fixtures.delayMs[url];
        if (delay) await new Promise((resolve) => setTimeout(resolve, delay));
        return { url, tokenKeys };
      });
    },
    onChange() {},
    now: () => Date.now() / 1000,
  });
  const pageAfter = async (seconds, keys) => {
    await vi.advanceTimersByTimeAsync(seconds * 1000);
    check.notePage(keys);
    await vi.advanceTimersByTimeAsync(0);
    return check.status;
  };
  return { check, fixtures, pageAfter };
}

test.each([
  ['listed keys', { a: HONEST }, 'confirmed'],
  ['no commitments', { a: null }, 'unchecked'],
  ['one directory that has them', { a: null, b: HONEST }, 'confirmed'],
  ['one directory that is behind, but has them', { a: listOf(99, 100), b: HONEST }, 'confirmed'],
  ['a key that only a longer list has', { a: listOf(99), b: HONEST }, 'contradicted'],
  ['a key that is not listed', { a: listOf(99, 101) }, 'contradicted'],
  ['directories that were told different things', { a: HONEST, b: listOf(99, 98) }, 'contradicted'],
])('%s', async (_, lists, status) => {
  const { check, fixtures } = setUp(lists);
  const refusal = await check.beforeSpending(['100', '99']).catch(({ code }) => ({ code }));
  expect(check.status).toBe(status);
  expect(refusal).toEqual(status === 'contradicted' ? CONTRADICTED : undefined);
  expect(fixtures.lookups).toHaveLength(1);
});

test('with no directory it asks nobody, and it asks once one is chosen', async () => {
  const { check, fixtures, pageAfter } = setUp({});
  await check.beforeSpending(['100']);
  expect([check.status, fixtures.lookups]).toEqual(['unchecked', []]);
  fixtures.lists = { a: HONEST };
  expect(await pageAfter(1)).toBe('confirmed');
});

test('of the listed keys, only the current one may issue', async () => {
  const { check } = setUp({ a: HONEST });
  await check.beforeIssuance(issuing('100'));
  for (const key of ['99', '101', 'other'])
    await expect(check.beforeIssuance(issuing(key))).rejects.toMatchObject(CONTRADICTED);
});

test('a directory that works with the site cannot outvote an honest one by appending a key', async () => {
  const aimed = { ...HONEST[1], key: 'aimed' };
  const { check } = setUp({ honest: HONEST, helping: [...HONEST, aimed] });
  await expect(check.beforeIssuance(issuing('aimed'))).rejects.toMatchObject(CONTRADICTED);
  await expect(check.beforeSpending(['aimed', '99'])).rejects.toMatchObject(CONTRADICTED);
});

test('the times of lookups are the same whatever the directory answers', async () => {
  for (const list of [HONEST, null, listOf(7)]) {
    vi.setSystemTime(NOW * 1000);
    const { check, fixtures, pageAfter } = setUp({ a: list });
    for (const seconds of [0, 10, REFRESH_SECONDS - 11, 1, 10]) {
      await pageAfter(seconds, ['100', '99']);
      await check.beforeSpending(['100', '99']).catch(() => {});
      await check.beforeIssuance(issuing('100')).catch(() => {});
    }
    // The first list has this key already, and that must make no difference.
    await pageAfter(5, ['101', '100']);
    expect(fixtures.lookups).toEqual([0, REFRESH_SECONDS, REFRESH_SECONDS + 15]);
  }
});

test('a slow directory holds a token up for a bounded time, and its late answer counts', async () => {
  const { check, fixtures } = setUp({ a: HONEST });
  fixtures.delayMs = { a: 3 * MAX_WAIT_MS };
  check.noteChallenge(['100', '99']);
  const allowed = vi.fn();
  void check.beforeIssuance(issuing('99')).then(allowed);
  await vi.advanceTimersByTimeAsync(MAX_WAIT_MS - 1);
  expect([check.isChecking, allowed.mock.calls.length]).toEqual([true, 0]);
  await vi.advanceTimersByTimeAsync(1);
  expect([check.isChecking, allowed.mock.calls.length]).toEqual([false, 1]);
  expect(check.status).toBe('unchecked');

  await vi.advanceTimersByTimeAsync(2 * MAX_WAIT_MS);
  await expect(check.beforeSpending(['100', '99'])).rejects.toMatchObject(CONTRADICTED);
});

test('one honest directory is enough, whether the others are quicker or stall', async () => {
  const aimed = [...HONEST, { ...HONEST[1], key: 'aimed' }];
  const { check, fixtures } = setUp({ quick: aimed, honest: HONEST, stalling: aimed });
  fixtures.delayMs = { honest: MAX_WAIT_MS - 1, stalling: 6 * MAX_WAIT_MS };
  const refusal = check.beforeIssuance(issuing('aimed')).catch((error) => error);
  await vi.advanceTimersByTimeAsync(MAX_WAIT_MS);
  expect(await refusal).toMatchObject(CONTRADICTED);
  expect(fixtures.lookups).toHaveLength(1);
});

test('a contradiction outlasts failed lookups, a new directory and a sleep', async () => {
  const { fixtures, pageAfter } = setUp({ a: HONEST });
  expect(await pageAfter(0, ['aimed'])).toBe('contradicted');
  fixtures.lists = { a: null, b: null };
  expect(await pageAfter(REFRESH_SECONDS)).toBe('contradicted');
  expect(await pageAfter(1, ['aimed', 'new'])).toBe('contradicted');

  const woken = setUp({ a: null }, JSON.parse(JSON.stringify(fixtures.record)));
  expect(await woken.pageAfter(REFRESH_SECONDS)).toBe('contradicted');
  woken.fixtures.lists = { b: null };
  expect(await woken.pageAfter(1)).toBe('unchecked');
});

test('a contradiction ends when the key is published, but not by a shorter list', async () => {
  const { check, fixtures, pageAfter } = setUp({ a: listOf(99) });
  expect(await pageAfter(0, ['100', '99'])).toBe('contradicted');
  fixtures.lists = { a: HONEST };
  expect(await pageAfter(REFRESH_SECONDS)).toBe('confirmed');
  fixtures.lists = { a: listOf(99) };
  expect(await pageAfter(REFRESH_SECONDS)).toBe('confirmed');
  await expect(check.beforeIssuance(issuing('99'))).rejects.toMatchObject(CONTRADICTED);
});

test('the old list of a directory that has failed does not speak against a newer key', async () => {
  const { check, fixtures, pageAfter } = setUp({ a: HONEST, b: HONEST });
  await pageAfter(0, ['100', '99']);
  fixtures.lists = { a: null, b: listOf(101, 102) };
  expect(await pageAfter(2 * DAY, ['102', '101'])).toBe('confirmed');
  fixtures.lists = { a: null, b: null };
  expect(await pageAfter(DAY, ['103', '102'])).toBe('unchecked');
  await expect(check.beforeIssuance(issuing('103'))).rejects.toMatchObject(UNCONFIRMED);
});

test('a key that has retired since it was last shown is no contradiction, unless it is shown again', async () => {
  const { fixtures, pageAfter } = setUp({ a: HONEST });
  await pageAfter(0, ['100', '99']);
  fixtures.lists = { a: listOf(101, 102, 103) };
  expect(await pageAfter(2 * DAY)).toBe('unchecked');
  expect(await pageAfter(1, ['100', '99'])).toBe('contradicted');
  expect(fixtures.lookups).toHaveLength(2);
});

test.each([
  ['finds nothing', { lists: { a: null } }],
  ['is slow', { delayMs: { a: 3 * MAX_WAIT_MS } }],
  ['is at another directory, which has nothing', { lists: { b: null } }],
])(
  'once a site has had a list, a lookup that %s releases no token under a new key',
  async (_, change) => {
    const { check, fixtures } = setUp({ a: HONEST });
    await check.beforeSpending(['100', '99']);
    Object.assign(fixtures, change);
    const refusals = [
      check.beforeSpending(['100', 'new']),
      check.beforeIssuance(issuing('new')),
    ].map((attempt) => attempt.catch((error) => error));
    await vi.advanceTimersByTimeAsync(MAX_WAIT_MS);
    expect(await Promise.all(refusals)).toMatchObject([UNCONFIRMED, UNCONFIRMED]);
    expect(check.allows(['new'])).toBe(false);
    expect(fixtures.lookups).toHaveLength(2);
  },
);

test('kept with the tokens, a list confirms after a restart, and is expected while they can last', async () => {
  const before = setUp({ a: HONEST }).check;
  await before.beforeSpending(['100']);
  const { wallet, savedLists } = parseKept(formatKept('{"version":1}', before.saved));
  expect(wallet).toBe('{"version":1}');

  const { check } = setUp({ a: null });
  check.restore(savedLists);
  await check.beforeSpending(['100', '99']);
  await check.beforeIssuance(issuing('100'));
  await vi.advanceTimersByTimeAsync(60 * DAY * 1000);
  await expect(check.beforeSpending(['new'])).rejects.toMatchObject(UNCONFIRMED);
  // It is the last in the list, but the list is too old to say that it is still current.
  await expect(check.beforeIssuance(issuing('101'))).rejects.toMatchObject(UNCONFIRMED);
  await vi.advanceTimersByTimeAsync(DAY * 1000);
  await check.beforeSpending(['new']);
});

const startingIn = (seconds, key) => ({ ...HONEST[1], key, notBefore: NOW + seconds });

test('a token waits for the lookup that is due, which shows that its key was cut short', async () => {
  const { check, fixtures } = setUp({ a: [...HONEST, startingIn(0, 'aimed')] });
  await check.beforeIssuance(issuing('aimed'));
  fixtures.lists.a = [...fixtures.lists.a, startingIn(120, '100')];
  fixtures.delayMs = { a: 1000 };
  await vi.advanceTimersByTimeAsync(REFRESH_SECONDS * 1000);
  check.notePage(['aimed']);
  const refusal = check.beforeSpending(['aimed']).catch((error) => error);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await refusal).toMatchObject(CONTRADICTED);
});

test('a key that a second rotation has voided raises no alarm, unless it is shown again', async () => {
  const { check, fixtures, pageAfter } = setUp({ a: [...HONEST, startingIn(0, 'first')] });
  expect(await pageAfter(0, ['first'])).toBe('confirmed');
  fixtures.lists.a = [...fixtures.lists.a, startingIn(120, 'second')];
  expect(await pageAfter(REFRESH_SECONDS)).toBe('unchecked');
  expect(check.allows(['first'])).toBe(false);
  expect(await pageAfter(1, ['first'])).toBe('contradicted');
});
