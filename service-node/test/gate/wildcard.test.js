import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Wildcard } from '#service/gate/wildcard.js';

const textOf = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 9 });

test('a wildcard matches what the regular expression for it does', () => {
  const property = fc.property(
    textOf('a', 'b', '/', '*', '*'),
    textOf('a', 'b', '/'),
    (pattern, text) => {
      const reference = new RegExp(`^${pattern.replaceAll('*', '.*')}$`);
      expect(new Wildcard(pattern).matches(text)).toBe(reference.test(text));
    },
  );
  fc.assert(property, { seed: 16, numRuns: 20_000 });
});

test('the parts of a pattern do not share characters', () => {
  const matches = (text) => new Wildcard('ab*ba*ab').matches(text);
  expect(['abab', 'abbab', 'abaab', 'abbaab'].map(matches)).toEqual([false, false, false, true]);
});

test('a pattern that would keep a backtracking matcher busy for years gets its answer', () => {
  expect(new Wildcard(`${'*a'.repeat(30)}*b*`).matches('a'.repeat(16_000))).toBe(false);
});

test('a star that comes from respelling stands for itself', () => {
  const wildcard = new Wildcard('%2A*', decodeURIComponent);
  expect(['*a', 'aa'].map((it) => wildcard.matches(it))).toEqual([true, false]);
});
