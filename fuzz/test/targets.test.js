// @module-tag slow

import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { mutantsOf } from '../mutants.js';
import { attempt } from '../target.js';
import { TARGETS } from '../targets/index.js';

test.each(Object.entries(TARGETS))('%s keeps its properties', async (_, target) => {
  for (const sample of target.samples)
    expect(await attempt(target, Buffer.from(sample))).toBe(true);
  const holds = async (bytes) => void (await attempt(target, bytes));
  await fc.assert(fc.asyncProperty(mutantsOf(target.samples), holds), { seed: 1, numRuns: 400 });
});

test.each([
  ['settings', 'price = 8 #\x7f'],
  ['address-list', `${'a'.repeat(54)}ydonion/a.onion`],
  ['relay-replays', 'postern-relay-replays-11 1-2 running 0\n'],
])('%s refuses what a long run found: %j', async (name, input) => {
  expect(await attempt(TARGETS[name], Buffer.from(input))).toBe(false);
});

test('a long host name is not searched for a user name once for each of its letters', async () => {
  const link = `http://${'a'.repeat(54)}yd.${'onion'.repeat(3000)}`;
  const search = vi.spyOn(RegExp.prototype, 'test');
  const isAccepted = await attempt(TARGETS['address-list'], Buffer.from(link));
  const patterns = search.mock.contexts.map(({ source }) => source);
  search.mockRestore();
  expect(isAccepted).toBe(false);
  expect(patterns).toContain('[a-z2-7]{56}');
  expect(patterns.filter((source) => source.includes('{56}.*'))).toEqual([]);
});
