import { expect, test } from 'vitest';
import { prove } from '#sdk/equix/prove.js';
import { publishDescriptor } from '#sdk/lookup/publish.js';
import { formatPayment, parseQuote, taskFor } from '#sdk/wire/work.js';
import {
  commitments,
  HOUR,
  NOW,
  post,
  sample,
  startDirectory,
  upload,
  uploaderFor,
} from '../support/directory.js';
import { DAY } from '../support/gate.js';

async function quoteFor(directory, { text }) {
  const reply = await post(directory, 'publish', text);
  expect(reply).toMatchObject({ status: 403, code: 'work-needed' });
  return parseQuote(reply.text);
}

async function workFor(quote, { text }) {
  const proofs = await prove(taskFor(quote, Buffer.from(text), 1), { maxSeconds: 60 });
  return { 'directory-work': formatPayment({ ...quote, proofs }) };
}

test('a full directory takes updates and listed addresses, and no stranger', async () => {
  const listed = sample();
  const directory = await startDirectory({ capacity: 5, listed: [listed.address] });
  const strangers = Array.from({ length: 6 }, () => sample());
  const outcomes = await Promise.all(strangers.map((it) => upload(directory, it)));
  expect(outcomes.toSorted()).toEqual([...Array(4).fill('full'), 'stored', 'stored']);
  expect(await upload(directory, commitments([]))).toBe('full');
  await expect(publishDescriptor(uploaderFor(directory), sample().text)).rejects.toThrow(
    'status 507, "the directory is full',
  );

  const update = sample({ identity: strangers[outcomes.indexOf('stored')], revision: 2 });
  const inPeriod = (step) => sample({ identity: listed, period: listed.period + step });
  for (const it of [update, commitments([], update), inPeriod(-1), listed, inPeriod(1)]) {
    expect(await upload(directory, it)).toBe('stored');
  }
  expect(await upload(directory, inPeriod(2))).toBe('full');
  for (const it of [update, listed]) expect(await directory.served(it)).toBe(it.text);

  // After the change of period, the oldest slot passes on. It does not count against the others.
  const lasting = { revision: 2, lifetimeMinutes: 720 };
  await upload(directory, sample({ identity: listed, period: listed.period - 1, ...lasting }));
  directory.now += 4 * HOUR;
  for (const it of [inPeriod(2), sample()]) expect(await upload(directory, it)).toBe('stored');
  expect(await upload(directory, sample())).toBe('full');

  await expect(startDirectory({ capacity: 2, listed: [listed.address] })).rejects.toThrow(
    'need a capacity of 3',
  );
});

test('past half full a new record costs work, more as it fills and bound to the body', async () => {
  const listed = sample();
  const directory = await startDirectory({ capacity: 9, price: 6, listed: [listed.address] });
  const first = sample({ lifetimeMinutes: 720, expires: NOW + 6 * DAY });
  for (const it of [first, sample(), sample()]) expect(await upload(directory, it)).toBe('stored');

  const [fourth, fifth, sixth] = [sample(), sample(), sample()];
  const early = await quoteFor(directory, fourth);
  expect(early.price).toBe(2);
  const work = await workFor(early, fourth);
  expect(await upload(directory, fifth, work)).toBe('work-invalid');
  expect(await upload(directory, fifth, { 'directory-work': 'none' })).toBe('work-invalid');
  const unquoted = await workFor({ ...early, price: 1 }, fourth);
  expect(await upload(directory, fourth, unquoted)).toBe('work-invalid');
  expect(await upload(directory, fourth, work)).toBe('stored');

  const second = await quoteFor(directory, fifth);
  expect(second.price).toBe(4);
  directory.now = second.expires;
  expect(await upload(directory, fifth, await workFor(second, fifth))).toBe('work-needed');
  await publishDescriptor(uploaderFor(directory), fifth.text);

  directory.now = NOW;
  expect(await upload(directory, sixth, await workFor(early, sixth))).toBe('work-needed');
  for (const it of [listed, sample({ identity: fourth, revision: 2 })]) {
    expect(await upload(directory, it)).toBe('stored');
  }
});

test('revisions are capped by refusing new keys, and a slot is bought for a week', async () => {
  const directory = await startDirectory({ capacity: 1, price: 1 });
  const publish = ({ text }) => publishDescriptor(uploaderFor(directory), text);
  const lapsed = Array.from({ length: 8 }, () => sample({ revision: 2, lifetimeMinutes: 1 }));
  for (const it of lapsed) {
    await publish(it);
    directory.now += 61;
  }
  expect(await upload(directory, sample())).toBe('full');
  const [identity] = lapsed;
  expect(await upload(directory, sample({ identity, revision: 1 }))).toBe('old-revision');

  const { period } = identity;
  const next = (revision) =>
    sample({ identity, period, revision, now: directory.now, lifetimeMinutes: 720 });
  await publish(next(3));
  const outcomes = [];
  for (let revision = 4; outcomes.length < 15; revision++) {
    directory.now += 12 * HOUR;
    outcomes.push(await upload(directory, next(revision)));
  }
  expect(outcomes).toEqual([...Array(14).fill('stored'), 'work-needed']);
});

test('waiting uploads are capped, and a listed address has room beyond the cap', async () => {
  const [listed, stranger] = [sample(), sample()];
  const { core } = await startDirectory({ listed: [listed.address] });
  const offer = ({ text }) =>
    core.publish(text).then(
      () => 'stored',
      ({ code }) => code,
    );
  const outcomes = await Promise.all([...Array(258).fill(stranger), listed].map(offer));
  // The first does not wait, and the oldest of the others loses its place.
  expect(outcomes).toEqual(['stored', 'busy', ...Array(257).fill('stored')]);
  expect(await offer(stranger)).toBe('stored');
});

test("replays of a listed address's uploads cannot take its room", async () => {
  const old = sample({ revision: 1 });
  const [held, next, last] = [2, 3, 4].map((revision) => sample({ identity: old, revision }));
  const directory = await startDirectory({ listed: [old.address] });
  const offer = ({ text }) =>
    directory.core.publish(text).then(
      () => 'stored',
      ({ code }) => code,
    );
  /** What the replays got, and then what the news got. All arrive before any has its turn. */
  const flood = async (replayed, news) => {
    const replays = Array(520).fill(replayed).map(offer);
    const outcome = await offer(news);
    return [[...new Set(await Promise.all(replays))], outcome];
  };
  const inPeriod = (step) => sample({ identity: old, period: old.period + step });

  expect(await flood(old, held)).toEqual([['stored', 'busy'], 'stored']);
  expect(await flood(old, inPeriod(1))).toEqual([['old-revision'], 'stored']);
  expect(await flood(held, next)).toEqual([['stored'], 'stored']);
  // By now a replay would extend the descriptor's stay.
  directory.now += 60;
  expect(await flood(next, last)).toEqual([['stored', 'busy'], 'stored']);
  expect(await directory.served(old)).toBe(last.text);
});
