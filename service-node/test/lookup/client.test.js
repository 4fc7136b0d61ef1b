/** The client, against directories that lie. Each case is a service of its own in one shared table. */

import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { loadOnion } from '#sdk/onion/module.js';
import { concat, toBase64url } from '#sdk/wire/bytes.js';
import { encodeCommittedKey } from '#sdk/wire/committed-keys.js';
import { sampleDescriptor, sampleIdentity } from '#service/demo/sample-descriptors.js';
import { lookUp } from '../../../sdk-ts/test/support/lookup.js';
import { connectTo, lyingDirectory } from '../../../sdk-ts/test/support/lying-directory.js';

const onion = await loadOnion();
const HOUR = 3600;
const PERIOD = 22_000;
const START = onion.periodStart(PERIOD, 1440);
/** Far from either change of period. */
const NOW = START + 12 * HOUR;

const KEYS = [0, 1, 2].map((day) => ({
  type: 5,
  keyClass: 'work',
  notBefore: START + day * 24 * HOUR,
  notAfter: START + (day + 2) * 24 * HOUR,
  publicKey: randomBytes(32),
}));
const shown = (keys) =>
  keys.map(({ publicKey, ...it }) => ({ ...it, key: toBase64url(publicKey) }));

/** What an honest directory would hold. */
function record({ keys = KEYS, ...options } = {}) {
  const sample = sampleDescriptor({ now: NOW, ...options });
  const service = new onion.Service(sample.address, sample.period, 1440);
  const signer = new onion.Identity(sample.expandedKey).certify(sample.period, 1440);
  return {
    ...sample,
    key: sample.blindedKey,
    descriptor: onion.Descriptor.fromText(sample.text, 0).packed(),
    commitments: onion.Commitments.sign(service, signer, concat(keys.map(encodeCommittedKey))),
  };
}

function flipped(bytes, at) {
  const copy = Uint8Array.from(bytes);
  copy[at < 0 ? copy.length + at : at] ^= 1;
  return copy;
}

const lies = (part, makers) =>
  makers.map(([name, detail, lie]) => {
    const honest = record();
    return { name, detail, served: { ...honest, [part]: lie(honest[part], honest) } };
  });

const FALSE_DESCRIPTORS = lies('descriptor', [
  ['no signature', /signature/, (bytes) => bytes.slice().fill(0, -64)],
  ['a raised revision', /signature/, (bytes) => flipped(bytes, 2)],
  ['a later expiry', /signature/, (bytes) => flipped(bytes, 17)],
  ['altered contents', /signature/, (bytes) => flipped(bytes, 5000)],
  ['its end cut off', /packed form/, (bytes) => bytes.subarray(0, -1)],
  [
    'an expired certificate',
    /expired/,
    (_, identity) => record({ identity, expires: NOW - HOUR }).descriptor,
  ],
  ['another address', /another address/, () => record().descriptor],
  [
    'another period',
    /time period/,
    (_, identity) => record({ identity, period: PERIOD + 1 }).descriptor,
  ],
]);

const FALSE_COMMITMENTS = lies('commitments', [
  ['an altered key', /signature/, (bytes) => flipped(bytes, -100)],
  [
    'a key left out',
    /signature/,
    (bytes) => concat([bytes.subarray(0, -144), bytes.subarray(-64)]),
  ],
  // A stranger's whole list, relabelled with the right blinded key.
  [
    "a stranger's signature",
    /signature/,
    (bytes) => concat([bytes.subarray(0, 33), record().commitments.subarray(33)]),
  ],
  ['another address', /another address/, () => record().commitments],
  [
    'a later period',
    /time period/,
    (_, identity) => record({ identity, period: PERIOD + 1 }).commitments,
  ],
  [
    'an earlier period',
    /expired/,
    (_, identity) => record({ identity, period: PERIOD - 1 }).commitments,
  ],
]);

const small = record({ revision: 2n ** 60n + 1n, suggestedEffort: 40 });
const large = record({ introductionPoints: 20 });
const lapsing = record({ expires: NOW + HOUR });
const moved = record({ keys: KEYS.slice(1) });
const beforeMoving = record({ identity: moved, period: PERIOD - 1, revision: 99 });

const HOSTS = {
  liar: lyingDirectory([
    ...[...FALSE_DESCRIPTORS, ...FALSE_COMMITMENTS].map(({ served }) => served),
    ...[small, large, lapsing, moved],
  ]),
  stale: lyingDirectory([
    record({ identity: small, revision: 2n ** 60n, keys: KEYS.slice(0, 2) }),
    beforeMoving,
  ]),
};

function find(
  { address },
  { now = NOW, directories = ['liar'], hosts = HOSTS, seen, signal } = {},
) {
  return lookUp(address, { directories, signal }, connectTo(hosts, seen), () => now);
}

test('an honest record gives the very text, its contents and the keys', async () => {
  const { descriptor, ...rest } = await find(small);
  expect(descriptor).toMatchObject({
    text: small.text,
    period: PERIOD,
    revision: '1152921504606846977',
    locked: false,
    introductionPoints: [1, 2, 3].map((host) => ({ addresses: [`192.0.2.${host}:9001`] })),
    proofOfWork: { suggestedEffort: 40 },
  });
  expect(rest).toEqual({
    address: small.address,
    published: true,
    tokenKeys: shown(KEYS),
    directories: [{ url: 'http://liar/', outcome: 'found', detail: null, tokenKeys: shown(KEYS) }],
  });
});

test.each(FALSE_DESCRIPTORS)('a descriptor with $name is rejected', async ({ served, detail }) => {
  expect(await find(served)).toMatchObject({
    published: false,
    descriptor: null,
    tokenKeys: shown(KEYS),
    directories: [{ outcome: 'invalid', detail: expect.stringMatching(detail) }],
  });
});

test.each(FALSE_COMMITMENTS)('commitments with $name are rejected', async ({ served, detail }) => {
  expect(await find(served)).toMatchObject({
    descriptor: { text: served.text },
    tokenKeys: null,
    directories: [{ outcome: 'invalid', detail: expect.stringMatching(detail), tokenKeys: null }],
  });
});

test('a descriptor that expires while the directory stalls is rejected', async () => {
  let now = NOW + HOUR;
  const liar = (path, body) => {
    now += 60;
    return HOSTS.liar(path, body);
  };
  const settings = { directories: ['liar'] };
  const result = await lookUp(lapsing.address, settings, connectTo({ liar }), () => now);
  expect(result.directories[0].detail).toMatch(/expired/);
});

test.each([
  ['in mid-period', NOW, 1],
  ['near a change of period', START + HOUR, 2],
])('%s, the requests are the same whatever is found', async (_when, now, queries) => {
  const [outcomes, transcripts] = [[], []];
  for (const service of [small, large, sampleIdentity(), FALSE_DESCRIPTORS[0].served]) {
    const seen = [];
    outcomes.push((await find(service, { now, seen })).directories[0].outcome);
    transcripts.push(seen);
  }
  expect(outcomes).toEqual(['found', 'found', 'absent', 'invalid']);
  expect(transcripts[0]).toHaveLength(queries);
  for (const seen of transcripts) expect(seen).toEqual(transcripts[0]);
});

test('a layout that a directory gives one client does not show in its next lookup', async () => {
  const mark = concat([randomBytes(16), Uint8Array.of(0, 0, 12, 0)]);
  const lookups = [[], []];
  for (const seen of lookups) {
    const liar = (path, body) =>
      seen.length === 0 ? mark : concat([mark, HOSTS.liar(path, body).subarray(mark.length)]);
    await find(small, { hosts: { liar }, seen });
  }
  const [first, second] = lookups.map((seen) => seen.map(({ url }) => new URL(url).search));
  expect(first).toEqual(['?layout=standard', `?layout=${Buffer.from(mark).toString('hex')}`]);
  expect(second).toEqual(first);
});

test('a directory that refuses a query of another size is asked for its layout', async () => {
  const seen = [];
  const headers = { 'directory-refusal': 'query-length' };
  const liar = (path, body) =>
    seen.length === 0 ? new Response('', { status: 400, headers }) : HOSTS.liar(path, body);
  expect(await find(small, { hosts: { liar }, seen })).toMatchObject({ published: true });
  expect(seen.map(({ method }) => method)).toEqual(['POST', 'GET', 'POST']);
});

test('two lookups of one address send different queries', async () => {
  const queries = new Set();
  const liar = (path, body) => {
    if (body) queries.add(toBase64url(body));
    return HOSTS.liar(path, body);
  };
  for (const _ of [1, 2]) await find(small, { hosts: { liar } });
  expect(queries.size).toBe(2);
});

test.each([
  ['more than an hour before its period', START - HOUR - 1, false],
  ['an hour before its period', START - HOUR, true],
  ['as its period begins', START, true],
  ['as its period ends', START + 24 * HOUR, true],
  ['just under four hours after its period', START + 28 * HOUR - 1, true],
  ['four hours after its period', START + 28 * HOUR, false],
])('a record that is asked for %s', async (_when, now, published) => {
  const tokenKeys = published ? shown(KEYS) : null;
  expect(await find(small, { now })).toMatchObject({ published, tokenKeys });
});

describe('a pasted address', () => {
  const name = small.address.slice(0, -6);

  test.each([
    ['a URL', `https://www.${name}.onion:8443/a?b=c#d`],
    ['upper case with spaces', ` ${name.toUpperCase()}.ONION\n`],
    ['the bare name', name],
  ])('is found as %s', async (_form, address) => {
    expect(await find({ address })).toMatchObject({ address: small.address, published: true });
  });

  test.each([
    ['a typo', `${name.slice(0, 9)}${name[9] === 'a' ? 'b' : 'a'}${name.slice(10)}`, /typo/],
    ['a v2 address', 'abcdefghijklmnop.onion', /v2|version 2/],
    ['no string', undefined, /string/],
  ])('that is %s is refused before any request', async (_form, address, message) => {
    const seen = [];
    const error = { code: 'invalid-address', message: expect.stringMatching(message) };
    await expect(find({ address }, { seen })).rejects.toMatchObject(error);
    expect(seen).toEqual([]);
  });
});

describe('of several directories', () => {
  const outcomesOf = ({ directories }) => directories.map(({ outcome }) => outcome);

  test('neither a dead nor a stale one hides the newest record', async () => {
    const result = await find(small, { directories: ['dead', 'stale', 'liar'] });
    expect(result).toMatchObject({ descriptor: { text: small.text }, tokenKeys: shown(KEYS) });
    expect(outcomesOf(result)).toEqual(['failed', 'found', 'found']);
    expect(result.directories[0].detail).toMatch(/cannot reach dead/);
    expect(result.directories[1].tokenKeys).toEqual(shown(KEYS.slice(0, 2)));
  });

  test("the current period beats the last one's higher revision and longer list", async () => {
    const result = await find(moved, { now: START + HOUR, directories: ['stale', 'liar'] });
    expect(outcomesOf(result)).toEqual(['found', 'found']);
    expect(result.descriptor.text).toBe(moved.text);
    expect(result.tokenKeys).toEqual(shown(KEYS.slice(1)));
  });

  const answering = (change) => (path, body) =>
    body ? change(HOSTS.liar(path, body)) : HOSTS.liar(path);

  test.each([
    ['a layout of nonsense', () => new Uint8Array(20).fill(255), 'failed'],
    ['an error', () => new Response('', { status: 500 }), 'failed'],
    ['a short answer', answering((bytes) => bytes.subarray(0, -1)), 'failed'],
    ['a long answer', answering((bytes) => concat([bytes, bytes])), 'failed'],
    ['ever another layout', answering((bytes) => flipped(bytes, 19)), 'failed'],
    ['noise', answering((bytes) => bytes.fill(0xa5, 20)), 'absent'],
  ])('one that gives %s does not spoil the rest', async (_what, odd, outcome) => {
    const result = await find(small, { directories: ['odd', 'liar'], hosts: { ...HOSTS, odd } });
    expect(outcomesOf(result)).toEqual([outcome, 'found']);
    expect(result.descriptor.text).toBe(small.text);
  });

  test('none answering is an error that names each', async () => {
    await expect(find(small, { directories: ['one', 'two'] })).rejects.toMatchObject({
      code: 'network',
      message: expect.stringMatching(/reach one.*reach two/),
    });
  });

  test('a cancelled lookup rejects with the reason, although one has answered', async () => {
    const controller = new AbortController();
    const odd = () => controller.abort('enough');
    const options = { directories: ['liar', 'odd'], hosts: { ...HOSTS, odd } };
    await expect(find(small, { ...options, signal: controller.signal })).rejects.toBe('enough');
  });
});
