// Five `postern directory` processes, through churn, deaths and lies.

import { randomBytes } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@playwright/test';
import { publishDescriptor } from '#sdk/lookup/publish.js';
import { split } from '#sdk/wire/bytes.js';
import { DIGEST_BYTES, RING_ROUTES } from '#sdk/wire/ring.js';
import { sampleDescriptor, sampleIdentity } from '#service/demo/sample-descriptors.js';
import { destination } from '#service/gate/publisher/destination.js';
import { startPostern } from '../../dist/e2e/support/command.js';
import { eventually, useFixtures, whichAre } from './fixtures.js';

test.describe.configure({ mode: 'serial' });
const openFixtures = useFixtures(test.afterAll);
const services = [3, 10, 20].map((introductionPoints) => sampleDescriptor({ introductionPoints }));
let fixtures;
let ring;

const noise = (answer) => randomBytes(answer.length);
const flipAt = (offset) => (answer) => answer.with(offset, answer.at(offset) ^ 1);
const allAnswer = () =>
  eventually(async () => whichAre('answered', await ring.find(services[0]))).toHaveLength(5);

const atMember = ({ host }, path) => fetch(`http://127.0.0.1:${fixtures.sites[host]}${path}`);

/** The digests of the member's snapshots. The first is that of its own latest proposal. */
async function offersOf(member) {
  const response = await atMember(member, `${RING_ROUTES.offers}?database=${ring.database}`);
  const digests = split(new Uint8Array(await response.arrayBuffer()), DIGEST_BYTES);
  return digests.map((digest) => Buffer.from(digest).toString('hex'));
}

/** Waits until every member offers the latest proposal of each, and no older snapshot. */
function settled() {
  return eventually(async () => {
    const offers = await Promise.all(ring.members.map(offersOf));
    const latest = [...new Set(offers.map(([own]) => own))].sort();
    return offers.every((digests) => digests.length > 0 && `${digests.sort()}` === `${latest}`);
  }).toBe(true);
}

async function allHaveDropped(digest) {
  const statusAt = async (member) => {
    const response = await atMember(member, `${RING_ROUTES.index}?snapshot=${digest}`);
    await response.arrayBuffer();
    return response.status;
  };
  return (await Promise.all(ring.members.map(statusAt))).every((status) => status === 410);
}

/** Every service and an absent one. Resolves to the results. */
async function expectRightAnswers() {
  const results = [];
  for (const service of [...services, sampleIdentity()]) {
    const result = await ring.find(service);
    expect(result.descriptor?.text).toBe(service.text);
    expect(result.directories[0].outcome).toBe(service.text ? 'found' : 'absent');
    results.push(result);
  }
  return results;
}

test.beforeAll(async () => {
  fixtures = await openFixtures();
  ring = await fixtures.startRing();
  for (const service of services) await ring.publish(service);
  for (const service of services) {
    await eventually(async () => (await ring.find(service)).published).toBe(true);
  }
  await settled();
});

test.afterEach(() => {
  for (const member of ring.members) member.startLying(undefined);
});

test('during churn every answer is right and nobody is blamed', async () => {
  const [changing, revisions] = [sampleIdentity(), new Set()];
  const to = destination(ring.url, fixtures.socks, new AbortController().signal);
  const publish = ({ blindedKey, text }) =>
    to.store(blindedKey, (uploader) => publishDescriptor(uploader, text));
  // The churn lasts a snapshot's whole life, and until lookups have read several.
  const [first] = await offersOf(ring.members[0]);
  expect(await allHaveDropped(first)).toBe(false);
  let isChurning = true;
  const texts = new Set([undefined]);

  const churn = async () => {
    for (let revision = 1; isChurning; revision++) {
      const update = sampleDescriptor({ identity: changing, revision });
      texts.add(update.text);
      await publish(update);
      // And one that only a single member gets, so that no two ever store the same.
      const port = fixtures.sites[ring.members[revision % 5].host];
      await fetch(`http://127.0.0.1:${port}/tor/hs/3/publish`, {
        method: 'POST',
        body: sampleDescriptor().text,
      });
      await sleep(100);
    }
  };
  const ask = async () => {
    while (revisions.size <= 3 || !(await allHaveDropped(first))) {
      const results = [...(await expectRightAnswers()), await ring.find(changing)];
      expect(
        results.flatMap((it) => [...whichAre('lied', it), ...whichAre('disputed', it)]),
      ).toEqual([]);
      const { descriptor } = results.at(-1);
      expect(texts.has(descriptor?.text)).toBe(true);
      revisions.add(descriptor?.revision);
    }
  };
  await Promise.all([churn(), ask().finally(() => (isChurning = false))]);
  expect(revisions.size, 'snapshots that were read').toBeGreaterThan(3);
  // Not `toBe(text)`: each miss would spend seconds on a diff of two descriptors, and cut the
  // members off from each other, since their SOCKS proxy runs in this process.
  const last = [...texts].at(-1);
  await eventually(async () => (await ring.find(changing)).descriptor.text === last).toBe(true);
});

test('one liar is outvoted and named, whether it changes one bit or all', async () => {
  await settled();
  await allAnswer();
  for (const [at, lie] of [noise, flipAt(0), flipAt(33), flipAt(5000), flipAt(-1)].entries()) {
    const liar = ring.members[at];
    liar.startLying(lie);
    for (const result of await expectRightAnswers())
      expect(whichAre('lied', result)).toEqual([liar.url]);
    if (at === 0) {
      const { stdout } = await ring.command('lookup', services[0].address);
      expect(stdout).toMatch(/^Published +yes$/m);
      expect(stdout.match(/\S+(?= lied$)/gm)).toEqual([liar.url]);
    }
    liar.startLying(undefined);
  }
});

test('with more liars, a descriptor is either the signed one or not returned', async () => {
  for (const lieAt of [() => noise, (at) => flipAt(5000 + at)]) {
    for (const [at, member] of ring.members.entries()) {
      member.startLying(lieAt(at));
      const { descriptor, directories } = await ring.find(services[0]);
      // Three honest answers are enough.
      expect(descriptor?.text).toBe(at < 2 ? services[0].text : undefined);
      if (at >= 2) expect(directories[0].outcome).toBe('invalid');
    }
    for (const member of ring.members) member.startLying(undefined);
  }

  // All five add the same, so their answers fit, and only the signature shows it.
  for (const member of ring.members) member.startLying(flipAt(5000));
  expect(await ring.find(services[0])).toMatchObject({
    descriptor: null,
    directories: [{ outcome: 'invalid', detail: expect.stringContaining('signature') }],
  });
});

test('with two dead it answers and takes uploads, with three it says why not, and they catch up', async () => {
  const dead = ring.members.slice(0, 2);
  for (const { run } of dead) await run.stop('SIGKILL');
  for (const result of await expectRightAnswers()) {
    expect(whichAre('failed', result)).toEqual(dead.map(({ url }) => url).sort());
  }
  const late = sampleDescriptor();
  expect((await ring.publish(late)).stderr.match(/cannot reach/g)).toHaveLength(2);
  await eventually(async () => (await ring.find(late)).descriptor?.text).toBe(late.text);

  dead.push(ring.members[4]);
  await dead[2].run.stop('SIGKILL');
  await expect(ring.command('lookup', late.address)).rejects.toThrow(
    "2 of the ring's servers answered, and 3 must",
  );
  await expect(ring.publish(late)).rejects.toThrow("2 of the ring's servers took it, and 3 must");

  await Promise.all(dead.map((member) => member.start()));
  await eventually(async () => {
    const result = await ring.find(late).catch(() => undefined);
    return result?.published && whichAre('answered', result).length;
  }).toBe(5);
});

test('a gate publishes its token keys to a ring', async () => {
  const [site, keys] = [sampleIdentity(), join(fixtures.folder, 'onion')];
  await mkdir(keys);
  const header = Buffer.from('== ed25519v1-secret: type0 ==\0\0\0');
  await writeFile(join(keys, 'hs_ed25519_secret_key'), Buffer.concat([header, site.expandedKey]));
  const flags = [
    '--listen',
    '0',
    '--upstream',
    '127.0.0.1:1',
    '--data',
    join(fixtures.folder, 'gate'),
  ];
  const publishing = ['--publish-to', ring.url, '--onion-keys', keys, '--socks', fixtures.socks];
  fixtures.keep((await startPostern(['gate', ...flags, ...publishing], /listening/)).stop);
  await eventually(async () => (await ring.find(site)).tokenKeys?.[0].keyClass).toBeTruthy();
});
