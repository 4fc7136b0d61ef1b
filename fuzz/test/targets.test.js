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
