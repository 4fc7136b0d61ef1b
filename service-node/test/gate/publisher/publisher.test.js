// @module-tag slow

import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { statusOfIssuing } from '#sdk/lookup/key-status.js';
import { loadOnion } from '#sdk/onion/module.js';
import { Periods } from '#sdk/onion/periods.js';
import { toBase64url } from '#sdk/wire/bytes.js';
import { DIRECTORY_ROUTES } from '#sdk/wire/directory.js';
import { Secret } from '#service/common/secret.js';
import { sampleDescriptor } from '#service/demo/sample-descriptors.js';
import { loadKeyDerivation } from '#service/gate/issuer/key-derivation.js';
import { Keyring } from '#service/gate/issuer/keyring.js';
import { Schedule } from '#service/gate/issuer/schedule.js';
import { Publisher } from '#service/gate/publisher/publisher.js';
import { signersFromFile, signersFromKey } from '#service/gate/publisher/signer-provider.js';
import { certify, writeSigners } from '#service/gate/publisher/signers.js';
import { startSocks } from '../../../../sdk-ts/test/support/socks.js';
import { scratchFolder } from '../../support/folder.js';
import { until } from '../../support/http.js';
import { onionService, sharedDirectory } from './fixtures.js';

const [onion, deriveKey] = await Promise.all([loadOnion(), loadKeyDerivation()]);
const periods = new Periods(onion);
const [HOUR, DAY] = [3600, 86_400];
const PERIOD = 22_000;
const START = onion.periodStart(PERIOD, 1440);

let now = START;
const clock = () => now;
beforeEach(() => {
  now = START + 6 * HOUR;
});
const { handle, startServer, find } = await sharedDirectory(clock);

/** Work keys alone. The tests of rotation publish both classes. */
function keyring({ tokenTypes = [5], epochSeconds = DAY } = {}) {
  const schedule = new Schedule({ work: epochSeconds, member: 30 * DAY }, []);
  const secret = new Secret(randomBytes(32));
  const ring = new Keyring({
    ...{ secret, deriveKey, clock, tokenTypes, schedule: () => schedule },
    clocks: () => ({ now: clock }),
    stopwatch: () => 0,
    names: { labelOf: () => undefined, isEstablished: () => true },
  });
  const work = (keys) => keys.filter(({ keyClass }) => keyClass === 'work');
  return {
    live: () => work(ring.live('')),
    liveBetween: (...values) => work(ring.liveBetween(...values)),
  };
}

async function publisherOf(service, directories, parts = {}) {
  const lines = [];
  const publisher = new Publisher({
    ...{ onion, periods, clock, keys: keyring(), log: (line) => lines.push(line) },
    signers: await signersFromKey(onion, service.folder, 1440),
    directories: directories.map(({ url }) => url),
    ...parts,
  });
  onTestFinished(() => publisher.close());
  return Object.assign(publisher, { lines });
}

const named = (keys) => keys.map(({ publicKey }) => toBase64url(publicKey));
const listed = async (service) => (await find(service)).tokenKeys?.map(({ key }) => key);
const sent = ({ paths }, route) => paths.filter((path) => path === DIRECTORY_ROUTES[route]).length;
const failing = (_request, response) => response.writeHead(503).end();

describe('commitments', () => {
  test('name each key before its first use, oldest first, across a change of period', async () => {
    const [service, to] = [onionService(), await startServer()];
    const keys = keyring({ tokenTypes: [5, 1], epochSeconds: 12 * HOUR });
    const publisher = await publisherOf(service, [to], { keys });
    expect(await publisher.publishDue()).toEqual([]);
    const { tokenKeys } = await find(service);
    const starts = [-24, -12, 0, 12, 24].flatMap((hours) => Array(2).fill(START + hours * HOUR));
    expect(tokenKeys.map(({ notBefore }) => notBefore)).toEqual(starts);
    for (now = START - HOUR; now < START + 28 * HOUR; now += HOUR) {
      expect(tokenKeys.map(({ key }) => key)).toEqual(expect.arrayContaining(named(keys.live())));
    }

    now = START + 23 * HOUR;
    await publisher.publishDue();
    expect(sent(to, 'commit')).toBe(3);
    now = START + 40 * HOUR;
    expect(await listed(service)).toEqual(expect.arrayContaining(named(keys.live())));
    await publisher.publishDue();
    await publisher.publishDue();
    expect(sent(to, 'commit')).toBe(4);
  });

  test('continue the held list after a change of secret, and a change back', async () => {
    const [service, to] = [onionService(), await startServer()];
    const [first, second] = [keyring(), keyring()];
    const all = (keys) => named(keys.liveBetween('', START - HOUR, START + 28 * HOUR));
    // Each is a new process, which knows nothing of the last.
    for (const keys of [first, first, second, second, first, first]) {
      expect(await (await publisherOf(service, [to], { keys })).publishKeys()).toEqual([]);
    }
    const { tokenKeys } = await find(service);
    expect(tokenKeys.map(({ key }) => key)).toEqual([first, second, first].flatMap(all));
    const issuing = { key: named(first.live())[0], keyClass: 'work' };
    expect(statusOfIssuing([tokenKeys], issuing, now)).toBe('confirmed');
  });

  test('are sent again as soon as the schedule changes', async () => {
    const [service, keys] = [onionService(), { ...keyring(), schedule: 'before' }];
    const publisher = await publisherOf(service, [await startServer()], { keys });
    await publisher.publishDue();
    const { length } = (await find(service)).tokenKeys;
    Object.assign(keys, keyring(), { schedule: 'after' });
    await publisher.publishDue();
    expect((await find(service)).tokenKeys).toHaveLength(2 * length);
  });

  test('take a rotated key at once, and only once', async () => {
    const service = onionService();
    const live = keyring().liveBetween('', now, now + 1);
    const publisher = await publisherOf(service, [await startServer()], {
      keys: { liveBetween: () => live },
    });
    await publisher.publishKeys();
    live.unshift({ ...live[0], keyClass: 'member' });
    live.push({ ...live.at(-1), publicKey: randomBytes(32) });
    for (const _ of [1, 2]) expect(await publisher.publishKeys()).toEqual([]);
    expect(await listed(service)).toEqual(named([1, 2, 0, 3].map((at) => live[at])));
  });

  test('say so when their 16 entries are used up', async () => {
    const [service, to] = [onionService(), await startServer()];
    for (const _ of [1, 2, 3, 4, 5]) {
      expect(await (await publisherOf(service, [to])).publishKeys()).toEqual([]);
    }
    const publisher = await publisherOf(service, [to]);
    const failures = await publisher.publishKeys();
    expect(failures).toEqual([expect.stringMatching(/16 entries .* used up \(15 held, 3 more/)]);
    expect(publisher.lines).toEqual(failures);
  });

  test.each([
    ["another service's list", false, 1, /another address/],
    ['its own list, for ever', true, 3, /refuses every continuation/],
  ])('are not built on a directory that answers with %s', async (_what, isOwn, requests, why) => {
    const [service, to] = [onionService(), await startServer()];
    const { address, expandedKey } = isOwn ? service : onionService();
    const signer = new onion.Identity(expandedKey).certify(PERIOD, 1440);
    const held = onion.Commitments.sign(
      new onion.Service(address, PERIOD, 1440),
      signer,
      randomBytes(64),
    );
    to.handle = (_request, response) =>
      response.writeHead(409, { 'directory-refusal': 'not-continued' }).end(held);
    const publisher = await publisherOf(service, [to]);
    expect(await publisher.publishKeys()).toEqual([expect.stringMatching(why)]);
    expect(to.paths).toHaveLength(requests);
  });
});

describe('the descriptor', () => {
  async function publishing(revisions) {
    const [service, to, tor] = [onionService(), await startServer(), {}];
    const texts = revisions.map(
      (revision) => sampleDescriptor({ identity: service, now, revision }).text,
    );
    const fetchDescriptor = async () => tor.text ?? Promise.reject(new Error('tor is down'));
    const publisher = await publisherOf(service, [to], { fetchDescriptor });
    /** One round fetches, and the next sends. Resolves to the uploads so far. */
    const after = async (seconds, text) => {
      [now, tor.text] = [now + seconds, text];
      for (const _ of [1, 2]) await publisher.publishDue();
      return sent(to, 'publish');
    };
    return { service, publisher, texts, after };
  }

  test('is sent when it changes and before it lapses, but never an older one', async () => {
    const { service, publisher, texts, after } = await publishing([1, 2]);
    expect(await after(0, texts[0])).toBe(1);
    expect(await after(180, texts[0])).toBe(1);
    expect(await after(180, texts[1])).toBe(2);
    expect(await after(180, texts[0])).toBe(2);
    for (const count of [3, 4, 5, 6]) expect(await after(HOUR, texts[1])).toBe(count);
    expect((await find(service)).descriptor.text).toBe(texts[1]);
    expect(publisher.lines).toEqual([]);
  });

  test("is not sent again for another relay's copy, and may be held already", async () => {
    const { publisher, texts, after } = await publishing([1, 1, 1]);
    await fetch(new URL(DIRECTORY_ROUTES.publish, (await startServer()).url), {
      method: 'POST',
      body: texts[2],
    });
    expect(await after(0, texts[0])).toBe(1);
    expect(await after(180, texts[1])).toBe(1);
    expect(publisher.lines).toEqual([]);
  });

  test('is not kept alive once tor has stopped giving it', async () => {
    const { publisher, texts, after } = await publishing([1]);
    expect(await after(0, texts[0])).toBe(1);
    expect(await after(3 * HOUR, undefined)).toBe(1);
    expect(publisher.lines).toEqual(['cannot get the descriptor from tor: tor is down']);
    expect(await after(10, texts[0])).toBe(2);
  });

  test('from a patched tor, is sent for both periods just after a change, and else for one', async () => {
    const { service, publisher, after } = await publishing([]);
    const both = () =>
      [PERIOD, PERIOD + 1].map(
        (period) => sampleDescriptor({ identity: service, now, period }).text,
      );
    now = START + 12 * HOUR;
    expect(await after(0, []), 'it has none yet').toBe(0);
    expect(await after(2, both())).toBe(1);
    now += 12 * HOUR;
    const texts = both();
    expect(await after(60, texts)).toBe(3);
    expect((await find(service)).descriptor.text).toBe(texts[1]);
    expect(publisher.lines).toEqual([]);
  });

  test('is not sent if no client would ask for it', async () => {
    const { service, publisher, after } = await publishing([]);
    const { text } = sampleDescriptor({ identity: service, now, period: PERIOD - 1 });
    expect(await after(0, text)).toBe(0);
    expect(publisher.lines).toEqual([expect.stringMatching(/another time period/)]);
  });
});

test('a failing directory is tried ever less often, and a silent one holds nobody up', async () => {
  const [silent, broken, good] = [await startServer(), await startServer(), await startServer()];
  [silent.handle, broken.handle] = [() => {}, failing];
  const publisher = await publisherOf(onionService(), [silent, broken, good]);
  void publisher.publishDue();
  await until(() => publisher.lines.length === 1 && silent.paths.length === 1);
  await until(() => good.paths.length === 1);

  const [began, tries] = [now, []];
  while (now < began + 3100) {
    now += 10;
    if ((await publisher.publishDue()).length > 0) tries.push(now - began);
  }
  expect(tries).toEqual([10, 30, 70, 150, 310, 630, 1270, 2170, 3070]);
  broken.handle = handle;
  now += 900;
  expect(await publisher.publishDue()).toEqual([]);
  expect([silent, broken].map(({ paths }) => paths.length)).toEqual([1, 11]);

  await publisher.close();
  expect(publisher.lines).toHaveLength(10);
});

test('a remote directory is reached by name through the proxy, on a circuit for each upload', async () => {
  const [to, local] = [await startServer(), await startServer()];
  const socks = await startSocks(to.port);
  onTestFinished(socks.close);
  now = START + HOUR;
  const directories = [{ url: 'http://directory.invalid' }, local];
  const publisher = await publisherOf(onionService(), directories, { socks: socks.address });
  expect(await publisher.publishKeys()).toEqual([]);
  expect(socks.log.map(({ name }) => name)).toEqual(['directory.invalid', 'directory.invalid']);
  expect(socks.log[0].login).not.toBe(socks.log[1].login);
  expect(local.paths).toHaveLength(2);
});

test('signers from a file warn before they run out, and can be renewed while it runs', async () => {
  const [service, file] = [onionService(), join(scratchFolder(), 'signers.json')];
  const renew = async (last) =>
    writeSigners(
      file,
      await certify(onion, service.folder, { first: PERIOD, last, minutes: 1440 }),
    );
  await renew(PERIOD + 7);
  await expect(signersFromFile(onion, file, 60)).rejects.toThrow(/1440 minutes, not 60/);
  const signers = await signersFromFile(onion, file, 1440);
  const publisher = await publisherOf(service, [await startServer()], { signers });

  await publisher.publishDue();
  expect(publisher.lines).toEqual([]);
  now += DAY;
  expect(await publisher.publishDue()).toEqual([]);
  expect(publisher.lines).toEqual([
    expect.stringMatching(/signers run out at 2030-04-04 12:00 UTC/),
  ]);

  now += 7 * DAY;
  expect(await publisher.publishDue()).toEqual([expect.stringMatching(/no signer .* certify/)]);
  await renew(PERIOD + 30);
  now += 10;
  expect(await publisher.publishDue()).toEqual([]);
  expect(await listed(service)).toHaveLength(3);
});
