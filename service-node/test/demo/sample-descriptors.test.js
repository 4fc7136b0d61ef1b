/** The generator and the core were written apart, so each is a check on the other. */

import { expect, test } from 'vitest';
import { loadOnion } from '#sdk/onion/module.js';
import { SAMPLE_SIZES, sampleDescriptor } from '#service/demo/sample-descriptors.js';

const onion = await loadOnion();
const now = Date.UTC(2030, 0, 1, 18) / 1000;

function open({ address, text, period }, minutes = 1440) {
  const descriptor = onion.Descriptor.fromText(text, now);
  const service = new onion.Service(address, period, minutes);
  return { descriptor, ...JSON.parse(descriptor.open(service, undefined, now)) };
}

// The lengths are those of descriptors that tor made, with revisions of seven digits.
test.each([
  ['small', 14_111],
  ['medium', 27_651],
  ['large', 41_191],
])('the core reads a %s sample, which is as long as a real one', (size, length) => {
  const introductionPoints = SAMPLE_SIZES[size];
  const sample = sampleDescriptor({ now, introductionPoints, revision: 1_234_567 });
  const found = open(sample);
  expect(Math.abs(sample.text.length - length)).toBeLessThan(4);
  expect(found.descriptor.text()).toBe(sample.text);
  expect(found.descriptor.blindedKey()).toEqual(sample.blindedKey);
  expect(found.introductionPoints).toHaveLength(introductionPoints);
  expect(found.proofOfWork).toBeNull();
  expect(sample.period).toBe(onion.periodAt(now, 1440));
  expect(new onion.Identity(sample.expandedKey).address()).toBe(sample.address);
});

test('every option reaches the descriptor', () => {
  const identity = sampleDescriptor();
  const [revision, expires] = [2n ** 64n - 1n, now + 3600];
  const options = { periodMinutes: 5, lifetimeMinutes: 7, suggestedEffort: 99 };
  const sample = sampleDescriptor({ identity, now, revision, expires, ...options });
  const { descriptor, proofOfWork } = open(sample, 5);
  expect(sample).toMatchObject({ address: identity.address, period: onion.periodAt(now, 5) });
  expect(descriptor.revision()).toBe(revision);
  expect(descriptor.lifetimeMinutes()).toBe(7);
  expect(descriptor.expires()).toBe(expires);
  expect(proofOfWork).toMatchObject({ suggestedEffort: 99, expires: '2030-01-01T20:00:00' });
});
