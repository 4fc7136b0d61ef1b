// @module-tag slow

import { expect, test } from 'vitest';
import { Ring } from '#sdk/lookup/ring/placement.js';
import { RING_ROUTES } from '#sdk/wire/ring.js';
import { encodeClaim, encodeParts } from '#service/directory/ring/messages.js';
import { readPart } from '#service/directory/ring/part.js';
import { failure } from '../../../../sdk-ts/test/support/fixtures.js';
import {
  commitments,
  HOUR,
  NOW,
  onion,
  sample,
  tokenKey,
  upload,
} from '../../support/directory.js';
import { ask } from '../../support/http.js';
import { eventually, startRing } from './fixtures.js';

/** A member hears of a change, proposes it, and is heard by the others. */
const ROUNDS_TO_SPREAD = 3;
/** A snapshot is offered for this many rounds, so one look at the offers covers them all. */
const ROUNDS_OFFERED = 4;
const ROUNDS_TO_SETTLE = ROUNDS_TO_SPREAD + ROUNDS_OFFERED;

const outcomes = ({ directories: [{ servers }] }) => servers.map(({ outcome }) => outcome).sort();
const allAnswer = (count) => Array(count).fill('answered');

const descriptorOf = ({ text }) =>
  readPart(onion, 'descriptor', onion.Descriptor.fromText(text, NOW).packed());

/** Has `member` claim to store `parts`, and nothing else. Returns those that it is asked for. */
function claimInstead(member, parts) {
  const proposal = new Map(parts.map((part) => [part.name, part]));
  const sent = new Set();
  member.intercept = (request, response) => {
    if (request.url.startsWith(RING_ROUTES.claim)) {
      return response.end(encodeClaim({ proposal, stored: proposal }));
    }
    if (request.url !== RING_ROUTES.parts) return false;
    return request.toArray().then((chunks) => {
      const asked = parts.filter(({ hash }) => Buffer.concat(chunks).includes(hash, 'hex'));
      for (const part of asked) sent.add(part);
      response.end(encodeParts(asked));
    });
  };
  return sent;
}

async function offersOf(ring, member) {
  const [{ database }] = new Ring(ring.list).blocks();
  const body = await (
    await fetch(new URL(`${RING_ROUTES.offers}?database=${database}`, member.url))
  ).arrayBuffer();
  return Buffer.from(body).toString('hex').match(/.{64}/g);
}

test('in a larger ring a record goes to its block alone, is asked for there alone, and moves with the list', async () => {
  const ring = await startRing(7, { servers: 3, threshold: 1, manualRounds: true });
  const services = Array.from({ length: 6 }, () => sample());
  for (const service of services) await ring.publish(service);
  await ring.runRounds(ROUNDS_TO_SPREAD);
  for (const service of services) expect(await ring.served(service)).toBe(service.text);

  const [service] = services;
  const { urls } = new Ring(ring.list).blockOf(service.blindedKey);
  for (const member of ring.members) member.requests.length = 0;
  expect(outcomes(await ring.find(service))).toEqual(allAnswer(3));
  for (const member of ring.members) {
    const isInBlock = urls.includes(member.url);
    expect(member.requests.some((path) => path.startsWith(RING_ROUTES.query))).toBe(isInBlock);
    expect(await upload(member, service)).toBe(isInBlock ? 'stored' : 'wrong-member');
  }

  const { list } = await ring.sign(10);
  await ring.runRounds(1);
  for (const { log } of ring.members) expect(log).toContain("the ring's list has changed");
  for (const service of services) await ring.publish(service);
  const askedFor = async (service) =>
    (await ring.find(service)).directories[0].servers.map(({ url }) => url);
  expect(await askedFor(service)).toEqual(urls);
  // The members' masked clocks reach the new list first.
  ring.now += 599;
  for (const [at, member] of ring.members.entries()) member.ahead = 110 - 20 * at;
  await ring.runRounds(ROUNDS_TO_SPREAD);
  expect(
    await upload(
      ring.members.find(({ url }) => url === urls[0]),
      service,
    ),
  ).toBe('stored');
  expect([await ring.served(service), await askedFor(service)]).toEqual([service.text, urls]);
  ring.now += 1;
  for (const service of services) {
    expect(await ring.served(service)).toBe(service.text);
    expect(await askedFor(service)).toEqual(new Ring(list).blockOf(service.blindedKey).urls);
  }
});

test('two servers get a bit for each slot, and both are needed', async () => {
  const ring = await startRing(2, { servers: 2, threshold: 1 });
  const [service, lengths] = [sample(), new Set()];
  ring.members[1].intercept = ({ url, headers }) => {
    if (url.startsWith(RING_ROUTES.query)) lengths.add(headers['content-length']);
  };
  await ring.publish(service);
  await eventually(() => ring.served(service)).toBe(service.text);
  expect((await ring.find(sample())).directories[0].outcome).toBe('absent');
  expect([...lengths]).toEqual(['2']);

  await ring.members[1].stop();
  await expect(ring.find(service)).rejects.toEqual(
    failure('network', "1 of the ring's servers answered, and 2 must"),
  );
});

test('members that missed an upload catch up, keep to its token keys, and let it expire', async () => {
  const ring = await startRing(5, { manualRounds: true });
  const [first, second, third, ...late] = ring.members;
  const [service, key] = [sample({ lifetimeMinutes: 30 }), tokenKey()];
  await Promise.all(late.map(({ stop }) => stop()));
  expect(await ring.publish(service)).toHaveLength(2);
  for (const member of [first, second, third]) await upload(member, commitments([key], service));
  await Promise.all(late.map(({ start }) => start()));
  await ring.runRounds(ROUNDS_TO_SETTLE);
  const result = await ring.find(service);
  expect(result.tokenKeys).toHaveLength(1);
  expect(outcomes(result)).toEqual(allAnswer(5));
  expect(await offersOf(ring, late[0])).toHaveLength(1);
  expect(await upload(late[0], commitments([tokenKey(), tokenKey()], service))).toBe(
    'not-continued',
  );

  await Promise.all([second.stop(), third.stop()]);
  await ring.runRounds(ROUNDS_TO_SETTLE);
  expect(await ring.served(service), 'though only one of these was sent it').toBe(service.text);
  await expect(ring.publish(sample())).resolves.toHaveLength(2);
  await Promise.all([second.start(), third.start()]);

  ring.now += HOUR;
  await Promise.all(ring.members.map(({ core }) => core.settled()));
  await ring.runRounds(ROUNDS_TO_SPREAD);
  expect(await ring.find(service)).toMatchObject({ published: false, tokenKeys: [{}] });
});

test("nobody serves a member's snapshot that lacks a record or forks its keys, or fetches more than it could store", async () => {
  const ring = await startRing(5, { capacity: 4, manualRounds: true });
  const [service, [first, second, liar, bystander]] = [sample(), ring.members];
  const [list, fork] = [tokenKey(), tokenKey()]
    .map((key) => readPart(onion, 'commitments', commitments([key], service)))
    .sort((a, b) => a.hash.localeCompare(b.hash));
  // The fewest that an upload may reach, with the liar among them.
  for (const member of [first, second, liar]) {
    for (const what of [service, list.bytes]) await upload(member, what);
  }
  await ring.runRounds(ROUNDS_TO_SETTLE);
  expect((await ring.find(service)).tokenKeys).toHaveLength(1);
  const before = await offersOf(ring, bystander);
  expect(before).toHaveLength(1);

  const [descriptor, ...unpaid] = [service, ...Array.from({ length: 7 }, () => sample())].map(
    descriptorOf,
  );
  for (const parts of [[list], [descriptor, fork]]) {
    claimInstead(liar, parts);
    await ring.runRounds(ROUNDS_OFFERED);
    expect(await offersOf(ring, bystander)).toEqual(before);
  }
  // A claim is taken up if it leaves nothing out.
  claimInstead(liar, [descriptor, list, unpaid[0]]);
  await ring.runRounds(1);
  expect(await offersOf(ring, bystander)).toHaveLength(2);

  const sent = claimInstead(liar, [descriptor, list, ...unpaid]);
  await ring.runRounds(1);
  expect(bystander.log.join()).toContain('more records than our --capacity allows');
  expect([...sent]).toEqual([]);
});

test('members that are full of different records, all changing, still agree', async () => {
  const ring = await startRing(5, { capacity: 3, manualRounds: true });
  const service = sample();
  await ring.publish(service);
  const own = ring.members.flatMap((member) =>
    [sample(), sample()].map((identity) => ({ member, identity })),
  );
  for (const { member, identity } of own) await upload(member, commitments([tokenKey()], identity));
  await ring.runRounds(ROUNDS_TO_SETTLE);
  for (let revision = 1; revision <= 12; revision++) {
    for (const { member, identity } of own) {
      expect(await upload(member, sample({ identity, revision }))).toBe('stored');
    }
    await ring.runRounds(1);
    expect(await ring.served(service)).toBe(service.text);
  }
});

test('a member that stalls, sends nonsense or has a false list delays a lookup and no more', async () => {
  const ring = await startRing(5);
  const [service, [first, second]] = [sample(), ring.members];
  await ring.publish(service);
  await eventually(
    async () => (await offersOf(ring, first)).length === 1 && ring.served(service),
  ).toBe(service.text);

  const { text } = await ask(first, RING_ROUTES.list);
  first.intercept = ({ url }, response) =>
    url === RING_ROUTES.list
      ? response.end(text.replace('"threshold":2', '"threshold":1'))
      : response.end('nonsense');
  second.intercept = ({ url }) => url.startsWith(RING_ROUTES.offers);
  const result = await ring.find(service);
  expect(result.descriptor.text).toBe(service.text);
  expect(outcomes(result)).toEqual([...allAnswer(3), 'behind', 'failed']);
  await eventually(() => second.log.join()).toContain(
    `cannot keep up with ${first.url}: its claim is malformed`,
  );

  await ring.members[4].stop();
  await expect(ring.find(service)).rejects.toThrow('not signed by the key that was given');
  first.intercept = undefined;
  ring.now += 31 * 24 * HOUR;
  await expect(ring.find(service)).rejects.toThrow('has expired');
});
