/** What a client's key check remembers when lookups fail. The extension's tests have the rest. */

import { expect, test } from 'vitest';
import { KeyCheck } from '#sdk/lookup/key-check.js';
import { formatLists, parseLists } from '#sdk/lookup/saved-lists.js';

const MIDNIGHT = 20_800 * 86_400;
const entry = (key, notBefore) => ({
  ...{ key, notBefore, type: 5, keyClass: 'work' },
  notAfter: MIDNIGHT + 2 * 86_400,
});

/** `fixtures.lists` has each directory's answer. One that is undefined fails. */
const checkIn = (fixtures) =>
  new KeyCheck(
    { named: [], seen: [], lists: [] },
    {
      directories: () => Object.keys(fixtures.lists),
      lookUp: () =>
        Object.entries(fixtures.lists).map(
          async ([url, tokenKeys]) => tokenKeys && { url, tokenKeys },
        ),
      onChange() {},
      now: () => fixtures.now,
    },
  );
const outcomeOf = (check, key) =>
  check.beforeSpending([key]).then(
    () => 'allowed',
    ({ code }) => code,
  );

test('a contradiction is stored, and lasts until that directory lists the key', async () => {
  const lists = { honest: [entry('usual', MIDNIGHT)], other: [entry('marked', MIDNIGHT)] };
  const fixtures = { now: MIDNIGHT + 7200, lists };
  const first = checkIn(fixtures);
  expect(await outcomeOf(first, 'marked')).toBe('key-contradicted');
  const outcomes = [];
  for (lists.honest of [undefined, lists.other]) {
    const later = checkIn(fixtures);
    later.restore(parseLists(formatLists(first.saved)));
    outcomes.push(await outcomeOf(later, 'marked'));
  }
  expect(outcomes).toEqual(['key-contradicted', 'allowed']);
});

test.each([
  ['a rotation', 7000, 'key-unconfirmed'],
  ['the schedule', 7200, 'allowed'],
])('a new key of %s, of which no later list tells', async (_what, start, outcome) => {
  const list = [entry('usual', MIDNIGHT), entry('new', MIDNIGHT + start)];
  const fixtures = { now: MIDNIGHT + 7210, lists: { only: list } };
  const check = checkIn(fixtures);
  expect(await outcomeOf(check, 'new')).toBe('allowed');
  Object.assign(fixtures, { now: fixtures.now + 7200, lists: { only: undefined } });
  check.notePage();
  expect(await outcomeOf(check, 'new')).toBe(outcome);
});
