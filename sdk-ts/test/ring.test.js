import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decode, loadShares } from '#sdk/lookup/ring/decode.js';
import { Ring } from '#sdk/lookup/ring/placement.js';
import { parseDirectory } from '#sdk/net/directory-url.js';
import { concat, withLength } from '#sdk/wire/bytes.js';
import { failure, hex, seeded } from './support/fixtures.js';

const shares = await loadShares();
const DIGITS = 'ab'.repeat(32);

test('a block is the next members after the key, passing over a second of any family', () => {
  const lists = fc.record({
    families: fc
      .array(fc.nat(6), { minLength: 5, maxLength: 30 })
      .filter((it) => new Set(it).size >= 4),
    random: fc.uint8Array({ minLength: 32, maxLength: 32 }),
    key: fc.uint8Array({ minLength: 32, maxLength: 32 }),
  });
  const property = fc.property(lists, ({ families, random, key }) => {
    const members = families.map((family, at) => ({ url: `http://m${at}/`, family: `${family}` }));
    const position = (label, name) =>
      BigInt(
        `0x${createHash('sha256').update(`Postern ring ${label}\0`).update(random).update(name).digest('hex')}`,
      );
    const distance = ({ url }) =>
      BigInt.asUintN(256, position('member', url) - position('record', key));
    const inTurn = members.toSorted((a, b) => Number(distance(a) - distance(b)));
    const firsts = inTurn.filter((it) => it === inTurn.find(({ family }) => family === it.family));
    const ring = new Ring({
      members: members.toReversed(),
      random: hex(random),
      servers: 4,
      threshold: 1,
    });
    expect(ring.blockOf(key).urls).toEqual(
      firsts
        .slice(0, 4)
        .map(({ url }) => url)
        .sort(),
    );
  });
  fc.assert(property, { seed: 1 });
});

test('each position has a database of its own, unless all lead to the same servers', () => {
  const databases = (count) => {
    const members = Array.from({ length: count }, (_, at) => ({
      url: `http://m${at}/`,
      family: `${at}`,
    }));
    const blocks = new Ring({ members, random: DIGITS, servers: 5, threshold: 2 }).blocks();
    return new Set(blocks.map(({ database }) => database)).size;
  };
  expect([5, 6, 40].map(databases)).toEqual([1, 6, 40]);
});

/** A table with one signed record. `alter` may change or withhold each server's answer. */
function lookUp(alter, key = seeded('key', 32)) {
  const [stored, record] = [seeded('key', 32), seeded('record', 60)];
  const [index, table] = [shares.Index.build(stored, 96, stored), new shares.Table()];
  table.hold(1, concat([stored, withLength(record)]));
  const slots = index.arrange(stored, Uint32Array.of(1));
  const asked = index.split(key, 5, 2, seeded('entropy', 32)).map((query, at) => {
    const answer = alter(table.answer(slots, 96, query), at);
    return { url: `${at}`, outcome: answer ? 'answered' : 'failed', answer };
  });
  const opened = decode(
    shares,
    { asked, threshold: 2, width: 96, key },
    (it) => hex(it) === hex(record),
  );
  const found = opened.record && (hex(opened.record) === hex(record) ? 'right' : 'wrong');
  return [
    found ?? (opened.flaw ? 'flawed' : 'absent'),
    opened.servers.map(({ outcome }) => outcome[0]).join(''),
  ];
}

const garbled = (answer, at) => answer.map((byte, column) => byte ^ seeded(`${at}`, 96)[column]);
const by = (plan) => (answer, at) => ({ '.': answer, x: garbled(answer, at) })[plan[at]];

test.each([
  ['.....', 'right', 'absent', 'aaaaa'],
  ['.-.-.', 'right', 'absent', 'afafa'],
  ['...x.', 'right', 'absent', 'aaala'],
  ['x-...', 'right', 'flawed', 'dfddd'],
  ['x..x.', 'right', 'flawed', 'ddddd'],
  ['xx.x.', 'flawed', 'flawed', 'ddddd'],
  // With nothing to spare a lie goes unnoticed, and reads as absence.
  ['x--..', 'absent', 'absent', 'affaa'],
])(
  'with servers %s (x lies, - is dead) a record is %s, and the lack of one %s',
  (plan, hit, miss, outcomes) => {
    expect(lookUp(by(plan))).toEqual([hit, outcomes]);
    expect(lookUp(by(plan), seeded('other', 32))).toEqual([miss, outcomes]);
  },
);

test.each([
  ['a.example#', 'ring=KEY or enclave=MEASUREMENT'],
  [`a.example#ring=${DIGITS}&enclave=${DIGITS}`, 'only these go together'],
  [`a.example#ring=${DIGITS}&ring=${DIGITS}`, 'given once'],
  [`a.example#ring=${DIGITS}&or=b.example/path`, 'no path'],
  [`a.example#enclave=${DIGITS}&allow=simulated`, '--allow-simulated or the option allowSimulated'],
  [`a.example#ring=${DIGITS}&%61llow=simulated`, '--allow-simulated'],
  [
    `a.example#enclave=${DIGITS}&root=${DIGITS}`,
    '--attestation-root or the option attestationRoot',
  ],
  [`a.example#root=${DIGITS}&ring=${DIGITS}`, '--attestation-root'],
  [`a.example#ring=${DIGITS}&or=b.example%23allow=simulated`, 'no path'],
  [`a.example#enclave=${DIGITS}&tcb=OutOfDate`, '--allow-tcb or the option allowTcb'],
])('%s is refused, and not taken for a plainer kind of directory', (url, words) => {
  expect(() => parseDirectory(url)).toThrow(failure('invalid-argument', words));
});

test.each([
  [{ allowTcb: ['Revoked'] }, 'allowTcb may list UpToDate'],
  [{ allowTcb: 'OutOfDate' }, 'allowTcb may list UpToDate'],
  [{ allowSimulated: 'false' }, 'true or false'],
  [{ attestationRoot: '' }, '64 hexadecimal digits'],
])('the option %o is refused', (options, words) => {
  const parse = () => parseDirectory(`a.example#enclave=${DIGITS}`, options);
  expect(parse).toThrow(failure('invalid-argument', words));
});
