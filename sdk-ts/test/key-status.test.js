import { expect, test } from 'vitest';
import { isSpendable, statusOfIssuing, statusOfNamed } from '#sdk/lookup/key-status.js';

const DAY = 86_400;

/** From words such as `a@100`: a key and its start, in the order in which they were listed. */
const listOf = (words, keyClass = 'work') =>
  words.split(' ').map((word) => {
    const [key, start] = word.split('@');
    return { type: 5, keyClass, key, notBefore: Number(start), notAfter: 3 * DAY };
  });

/** What each of the three checks says of a key that issues at `time`. */
const verdicts = (list, key, time) => [
  statusOfIssuing([list], { key, keyClass: 'work' }, time),
  statusOfNamed([list], [key]),
  isSpendable([list], key),
];

test.each([
  ['is current for two minutes', 'a@0 x@9000 b@9120'],
  ['is current for a second less than an hour', 'a@0 x@9000 b@12599'],
  ['stands between two terms of another, however long', 'a@0 x@9000 a@50000'],
  ['stands there with a second one', 'a@0 x@9000 y@20000 a@50000'],
  ['was listed after the key that ends it', 'a@0 b@9120 x@9000'],
  ['is listed again, for minutes each time', 'a@0 x@9000 x@9100 b@9200'],
  ['has one long term and one brief one', 'x@-9000 a@0 x@9000 b@9120'],
  ['took the place of a key that was then put back', 'a@0 x@0 a@0'],
])('a key contradicts if it %s', (_, words) => {
  expect(verdicts(listOf(words), 'x', 9000)).toEqual(['contradicted', 'contradicted', false]);
});

test('a long term in another class does not excuse a brief one', () => {
  const list = [...listOf('x@0', 'member'), ...listOf('a@0 x@9000 b@9120')];
  expect(verdicts(list, 'x', 9000)).toEqual(['contradicted', 'contradicted', false]);
});

test.each([
  ['a term of exactly an hour', 'a@0 x@9000 b@12600'],
  ['a rotation that was withdrawn', 'x@8900 n@86400 b@9000 m@86400 x@9000 n@86400'],
  ['the key before two quick rotations', 'x@0 b@9100 c@9200'],
  ['the key after them', 'a@0 b@8800 x@8900'],
  ['a rotation after a withdrawn one', 'a@0 b@8800 a@8800 x@8900'],
  ['a replaced secret', 'p@-86400 a@0 n@86400 q@-86400 x@0 m@86400'],
  ['a secret that was put back', 'x@0 n@86400 a@0 m@86400 x@0 n@86400'],
])('%s stays confirmed', (_, words) => {
  expect(verdicts(listOf(words), 'x', 9000)).toEqual(['confirmed', 'confirmed', true]);
});

test('a rotation of the other class cuts no key short', () => {
  const list = [...listOf('x@8900 n@86400'), ...listOf('m@0 r@9000', 'member')];
  expect(verdicts(list, 'x', 9000)).toEqual(['confirmed', 'confirmed', true]);
});
