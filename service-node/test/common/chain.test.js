import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Chain } from '#service/common/http/chain.js';

const toggles = fc.array(fc.nat(7), { maxLength: 6 });

test('a chain behaves as a set does, even when a loop changes it', () => {
  fc.assert(
    fc.property(toggles, fc.array(toggles, { maxLength: 8 }), (first, duringLoop) => {
      const [chain, links, set] = [new Chain(), new Map(), new Set()];
      const toggle = (item) => {
        if (set.delete(item)) return chain.remove(links.get(item));
        set.add(item);
        links.set(item, chain.add(item));
      };
      first.forEach(toggle);
      const [ours, theirs] = [chain[Symbol.iterator](), set.values()];
      for (const changes of duringLoop) {
        expect(ours.next()).toEqual(theirs.next());
        changes.forEach(toggle);
      }
      expect([[...chain], chain.size, chain.first]).toEqual([[...set], set.size, [...set][0]]);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('a link that is kept after its removal keeps no other item alive', () => {
  const chain = new Chain();
  const [, middle] = ['a', 'b', 'c'].map((item) => chain.add(item));
  for (const _ of chain) break;
  chain.remove(middle);
  expect(middle).toMatchObject({ previous: undefined, next: undefined });
});
