import fc from 'fast-check';
import { expect, test } from 'vitest';
import { covers, floorsOf, propose } from '#service/ring/agreement.js';

const TERMS = { liars: 1, now: 100, room: 100 };

const part = (name, rank, expires = 200) => ({
  name,
  rank: BigInt(rank),
  hash: `${name}${rank}`,
  expires,
});
const parts = (...list) => new Map(list.map((it) => [it.name, it]));
const storing = (...list) => ({
  proposal: parts(...list),
  stored: new Set(list.map(({ name }) => name)),
});
const repeating = (...list) => ({ proposal: parts(...list), stored: new Set() });
const hashes = (proposal) => [...proposal.values()].map(({ hash }) => hash).sort();

test("one member's word adds no record, but anyone's later version is taken", () => {
  const claims = [
    storing(part('a', 2), part('b', 1), part('c', 1)),
    storing(part('b', 1)),
    repeating(part('b', 3), part('c', 1)),
  ];
  expect(hashes(propose(parts(part('a', 1)), claims, TERMS))).toEqual(['a2', 'b3']);
  expect(hashes(propose(parts(part('a', 1)), claims, { ...TERMS, room: 0 }))).toEqual(['a2']);
});

test('what has expired is left out, and does not hide what has not', () => {
  const own = parts(part('a', 1), part('b', 1, 99));
  expect(hashes(propose(own, [storing(part('a', 2, 99))], TERMS))).toEqual(['a1']);
});

test('a proposal must have what is established, but not what is new or has gone', () => {
  const floors = (...list) => floorsOf(Array(3).fill(storing(...list)), 1);
  const [earlier, current] = [
    floors(part('a', 2), part('gone', 1)),
    floors(part('a', 3), part('new', 1)),
  ];
  expect([1, 2, 3].map((rank) => covers(parts(part('a', rank)), earlier, current))).toEqual([
    false,
    true,
    true,
  ]);
  expect(covers(parts(), earlier, current)).toBe(false);
});

test('whatever is uploaded where, and whatever a liar tells whom, the honest serve each other', () => {
  const uploads = fc
    .array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.nat(4)))
    .map((list) => list.map((it) => part(...it)));
  const four = fc.array(uploads, { minLength: 4, maxLength: 4 });
  const property = fc.property(
    four,
    fc.array(four, { minLength: 3, maxLength: 3 }),
    (stores, lies) => {
      const rounds = [stores.map((own) => storing(...own))];
      const heardBy = (me, round) => [
        storing(...lies[round][me]),
        ...rounds[round].filter((_, at) => at !== me),
      ];
      for (const round of [0, 1]) {
        rounds.push(
          rounds[0].map(({ proposal, stored }, me) => ({
            stored,
            proposal: propose(proposal, heardBy(me, round), TERMS),
          })),
        );
      }
      for (const me of stores.keys()) {
        const floors = floorsOf([rounds[1][me], ...heardBy(me, 1)], 1);
        for (const { proposal } of rounds[2]) expect(covers(proposal, floors, floors)).toBe(true);
        // And the liar cannot have them drop what all four store.
        const everywhere = ['a', 'b', 'c'].filter((name) =>
          rounds[0].every(({ stored }) => stored.has(name)),
        );
        expect(everywhere.filter((name) => !floors.has(name))).toEqual([]);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
