// @module-tag slow

import fc from 'fast-check';
import { expect, test } from 'vitest';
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
