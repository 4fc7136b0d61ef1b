import fc from 'fast-check';
import { expect, test } from 'vitest';
import { covers, establishedBy, liveAt, propose } from '#service/directory/ring/agreement.js';
import { Replica } from '#service/directory/ring/replica.js';

const [LIARS, NOW] = [1, 100];
const NAMES = ['a', 'b', 'c'];

const part = (name, rank, { expires = 200, copy = '' } = {}) => ({
  name,
  rank: BigInt(rank),
  hash: `${name}${rank}${copy}`,
  expires,
});
const parts = (...list) => new Map(list.map((it) => [it.name, it]));
const storing = (...list) => ({
  proposal: parts(...list),
  stored: new Set(list.map(({ name }) => name)),
});
const repeating = (...list) => ({ proposal: parts(...list), stored: new Set() });
const proposed = (own, claims) =>
  [...propose(own, claims, LIARS).values()].map(({ hash }) => hash).sort();

test("one member's word adds no record, but anyone's later version is taken", () => {
  const claims = [storing(part('a', 2), part('b', 1), part('c', 1)), repeating(part('b', 3))];
  expect(proposed(parts(part('a', 1)), claims)).toEqual(['a2', 'b3']);
});

test('what is stored nowhere is left out, however many repeat it', () => {
  expect(proposed(parts(), Array(3).fill(repeating(part('c', 1))))).toEqual([]);
});

test('what has expired, or would last for years, does not count', () => {
  const all = parts(
    part('a', 1),
    part('b', 1, { expires: NOW - 1 }),
    part('c', 1, { expires: 1e8 }),
  );
  expect([...liveAt(all, NOW).keys()]).toEqual(['a']);
});

test('a record stays established while the honest members that store it are heard late', () => {
  const [record, kept] = [part('a', 1), []];
  const heard = (claim, age) => ({
    heard: { ...claim, isWhole: true, at: performance.now() / 1000 - age },
  });
  const followers = [heard(storing(), 0), ...Array(3).fill(heard(storing(record), 600))];
  const block = { list: { servers: 5, threshold: 2, syncSeconds: 15 } };
  const replica = new Replica(block, followers, { keep: (proposal) => kept.push(proposal.size) });
  for (let number = 1; number <= 5; number++)
    replica.agree({ number, now: NOW, own: parts(record) });
  expect(kept, "our own, and never the liar's empty one").toEqual([1, 1, 1, 1, 1]);
});

test('a proposal must have what is established, but not what is new or has gone', () => {
  const established = (...list) => establishedBy(Array(3).fill(storing(...list)), LIARS);
  const earlier = established(part('a', 2), part('gone', 1));
  const current = established(part('a', 3), part('new', 1));
  const offers = [
    [],
    [part('a', 1)],
    [part('a', 2, { copy: 'x' })],
    [part('a', 2)],
    [part('a', 3)],
  ];
  expect(offers.map((list) => covers(parts(...list), earlier, current))).toEqual([
    false,
    false,
    false,
    true,
    true,
  ]);
});

test('whatever is uploaded where, and whatever a liar tells whom, the honest serve each other and hide nothing', () => {
  const version = fc.tuple(
    fc.constantFrom(...NAMES),
    fc.nat(3),
    fc.record({ copy: fc.constantFrom('x', 'y') }),
  );
  const uploads = fc.array(version, { maxLength: 3 }).map((list) => list.map((it) => part(...it)));
  const times = (count, what) => fc.array(what, { minLength: count, maxLength: count });
  const lie = fc.oneof(
    uploads.map((it) => storing(...it)),
    uploads.map((it) => repeating(...it)),
  );

  const property = fc.property(times(4, uploads), times(4, times(4, lie)), (stores, lies) => {
    const own = stores.map((list) => storing(...list));
    const rounds = [own];
    const heardBy = (me, round) => [lies[round][me], ...rounds[round]];
    for (const round of [0, 1, 2]) {
      rounds.push(
        own.map(({ proposal, stored }, me) => ({
          stored,
          proposal: propose(proposal, heardBy(me, round), LIARS),
        })),
      );
    }
    const storedTwice = NAMES.filter(
      (name) => own.filter(({ stored }) => stored.has(name)).length > LIARS,
    );
    for (const me of own.keys()) {
      for (const round of [1, 2]) {
        const established = establishedBy(heardBy(me, round), LIARS);
        expect(storedTwice.filter((name) => !established.has(name))).toEqual([]);
        for (const { proposal } of rounds[round + 1])
          expect(covers(proposal, established, established)).toBe(true);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
