// @module-tag slow

import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { statusOfIssuing, statusOfNamed } from '#sdk/lookup/key-status.js';
import { toBase64url } from '#sdk/wire/bytes.js';
import { keyIdOf } from '#sdk/wire/token.js';
import { Secret } from '#service/common/secret.js';
import { openIssuer } from '#service/gate/issuer/issuer.js';
import { openPublisher } from '#service/gate/publisher/open.js';
import { DAY, startGate } from '../../support/gate.js';
import { until } from '../../support/http.js';
import { keysOf, mintTokens, orderFrom, SITE, spend, submit } from '../../support/tokens.js';
import { onionService, sharedDirectory } from '../publisher/fixtures.js';

const HOUR = 3600;
const MIDNIGHT = 20_800 * DAY;
const EVENING = MIDNIGHT + 18 * HOUR;

const named = (keys) => keys.map(({ publicKey }) => toBase64url(publicKey));
const ofClass = ({ keys }, wanted) => keys.list(SITE).filter(({ keyClass }) => keyClass === wanted);

/** A second issuer on a gate's store. */
async function replicaOf(gate, parts) {
  const issuer = await openIssuer({ ...gate.core, ...parts });
  onTestFinished(issuer.close);
  return issuer;
}

test('the keys that name the records derive as they always have', async () => {
  const gate = await startGate({ now: MIDNIGHT });
  const issuer = await replicaOf(gate, { secret: new Secret(Buffer.alloc(32, 7)) });
  const [current, previous] = issuer.keyring.live(SITE);
  expect([current, previous].map(({ termId }) => Buffer.from(termId))).toEqual(
    [
      'ea5c9f91e9cc6e5702e261b358059bc000bb7b5f1e6c9ddd794e4d0735c2874f',
      '04a0bfdc1b1cf978cb7ddb7e919736ea22a984f2276f80c69bc0c411b28a5026',
    ].map((key) => Buffer.from(keyIdOf(Buffer.from(key, 'hex')))),
  );
});

test('a rotation voids one class for good, across restarts and changes of clock', async () => {
  const first = await startGate({ now: EVENING - DAY });
  const [older] = await mintTokens(first, 1, { site: SITE });
  first.now = EVENING;
  const [newer] = await mintTokens(first, 1, { site: SITE });
  const [order, members] = [await orderFrom(first), ofClass(first.core.issuer, 'member')];
  await first.core.issuer.keys.rotate('work');
  expect((await submit(first, order)).code).toBe('key-expired');
  const [fresh] = await mintTokens(first, 1, { site: SITE });
  await first.stop();

  const gate = await startGate({ data: first.data, now: EVENING, name: SITE });
  const work = { keyClass: 'work', type: 5, generation: 1, issues: true };
  const term = { notBefore: EVENING, notAfter: MIDNIGHT + 2 * DAY, publicKey: expect.anything() };
  expect(gate.core.issuer.keys.list(SITE)).toEqual([{ ...work, ...term }, ...members]);
  for (gate.now of [EVENING - DAY, EVENING, EVENING + DAY]) {
    for (const token of [older, newer]) {
      expect((await spend(gate, token, { host: SITE })).code).toBe('token-expired');
    }
  }
  expect((await keysOf(gate, SITE)).map(({ notBefore }) => notBefore).slice(0, 2)).toEqual([
    MIDNIGHT + DAY,
    EVENING,
  ]);
  expect((await spend(gate, fresh, { host: SITE })).status).toBe(200);
});

test('a token whose key is voided while its check waits is refused, and nothing crashes', async () => {
  const gate = await startGate({ now: EVENING });
  const [token] = await mintTokens(gate);
  const { issuer, policy } = gate.core;
  const enter = vi.spyOn(policy.limiters.tokens, 'enter').mockImplementationOnce(() => {});
  const reply = spend(gate, token);
  await until(() => enter.mock.calls.length === 1);
  await issuer.keys.rotate('work');
  issuer.keyring.liveBetween(SITE, EVENING - DAY, EVENING + DAY);
  await keysOf(gate);
  enter.mock.calls[0][0].start();
  expect((await reply).code).toBe('token-expired');
});

test.each([
  // Yesterday's three work keys and two member keys count, until they are a day gone.
  ['of the day behind', 0, 3],
  // Tonight both classes change.
  ['still to come', 19, 2],
])("a rotation leaves room in clients' limit for the changes %s", async (_which, days, fit) => {
  const gate = await startGate({ now: EVENING + days * DAY });
  const { keys } = gate.core.issuer;
  for (let done = 0; done < fit; done++) await keys.rotate(done % 2 ? 'member' : 'work');
  const before = keys.list();
  await expect(keys.rotate('work')).rejects.toThrow(/would name 9 keys within a day/);
  expect(keys.list()).toEqual(before);
  gate.now += DAY + HOUR;
  await keys.rotate('work');
});

describe('a replica', () => {
  test('follows a rotation, and restores it to a store that has lost it', async () => {
    const gate = await startGate({ now: EVENING });
    const { issuer, store } = gate.core;
    const replica = await replicaOf(gate);
    const outcomes = await Promise.allSettled(
      [issuer, replica].map((it) => it.keys.rotate('member')),
    );
    expect(outcomes.flatMap(({ reason }) => reason?.message ?? [])).toEqual([
      'cannot rotate the member key: another rotation is under way',
    ]);
    await until(() => [issuer, replica].every((it) => ofClass(it, 'member')[0].generation === 1));
    expect(replica.keys.list()).toEqual(issuer.keys.list());

    const kept = await store.read('key-rotations');
    vi.spyOn(store, 'inspect').mockResolvedValue({ values: {}, forgottenUntil: 0 });
    const swap = vi.spyOn(store, 'swap');
    await until(() => swap.mock.calls.length === 2);
    expect(swap).toHaveBeenLastCalledWith('key-rotations', undefined, kept);
    expect(ofClass(replica, 'member')[0].generation).toBe(1);
  });

  test('that starts without its store uses no key until the store answers', async () => {
    const gate = await startGate({ now: EVENING });
    const [[token], { body }] = [await mintTokens(gate), await orderFrom(gate)];
    await gate.core.issuer.keys.rotate('work');
    const spies = ['read', 'inspect'].map((it) =>
      vi.spyOn(gate.core.store, it).mockRejectedValue(new Error('no route')),
    );
    const replica = await replicaOf(gate);
    expect(replica.keys.list()).toEqual([]);
    expect((await replica.redeemer.redeem(gate.host, token, {}, () => true)).code).toBe(
      'store-failed',
    );
    expect((await replica.issue({ framing: 'batch', body, site: gate.host })).code).toBe(
      'store-failed',
    );
    expect(() => replica.keyring.liveBetween(SITE, EVENING, EVENING + 1)).toThrow(/store/);
    await expect(replica.keys.rotate('work')).rejects.toThrow(/no route/);
    for (const spy of spies) spy.mockRestore();
    await until(() => replica.keys.list().length > 0);
    expect((await replica.redeemer.redeem(gate.host, token, {}, () => true)).code).toBe(
      'token-expired',
    );
  });

  test('leaves a newer record untouched', async () => {
    const gate = await startGate();
    await gate.core.store.swap('key-rotations', undefined, '{"version":2}');
    await expect(replicaOf(gate)).rejects.toThrow(/format 2/);
    await expect(gate.core.issuer.keys.rotate('work')).rejects.toThrow(/format 2/);
    expect(await gate.core.store.read('key-rotations')).toBe('{"version":2}');
  });
});

describe('with directories', async () => {
  let gate;
  const clock = () => gate?.now ?? EVENING;
  const directories = [await sharedDirectory(clock), await sharedDirectory(clock)];

  async function publishing(options) {
    gate = await startGate({ now: EVENING, ...options });
    const [service, { keys, keyring }] = [onionService(), gate.core.issuer];
    gate.core.issuer.names.own = service.address;
    const servers = await Promise.all(directories.map(({ startServer }) => startServer()));
    const settings = { directories: servers.map(({ url }) => url), signWith: service };
    const publisher = await openPublisher(settings, keyring, () => {}, clock);
    onTestFinished(() => publisher.close());
    const lists = () =>
      Promise.all(directories.map(async (it) => (await it.find(service)).tokenKeys));

    /** What a visitor would make of the gate's keys, in ten minutes and tomorrow. */
    async function verdicts() {
      const [held, began, found] = [await lists(), gate.now, new Set()];
      for (gate.now of [began + 600, MIDNIGHT + DAY + HOUR]) {
        found.add(statusOfNamed(held, named(keys.list())));
        for (const key of keys.list().filter(({ issues }) => issues)) {
          found.add(statusOfIssuing(held, { ...key, key: named([key])[0] }, gate.now));
        }
      }
      gate.now = began;
      return [...found];
    }
    return { keys, servers, lists, verdicts, publish: () => publisher.publishKeys() };
  }
  const failing = (_request, response) => response.writeHead(503).end();

  test('the new key is published before it is used, until the entries run out', async () => {
    const { keys, publish, lists } = await publishing({ tokenTypes: [5, 1] });
    const before = keys.list();
    await keys.rotate('member', async () => {
      const failures = await publish();
      expect(keys.list()).toEqual(before);
      return failures;
    });
    await expect(keys.rotate('work', publish)).rejects.toThrow(/would need 17 entries/);
    expect((await lists()).map(({ length }) => length)).toEqual([9, 9]);
    expect(keys.list().at(-1)).toMatchObject({ keyClass: 'member', generation: 1 });
    expect(statusOfNamed(await lists(), named(keys.list().filter(({ type }) => type === 5)))).toBe(
      'confirmed',
    );
  });

  test('a directory that is down, or a change that is due, stops it at no cost', async () => {
    const { keys, servers, publish, lists } = await publishing();
    servers[1].handle = failing;
    await expect(keys.rotate('work', publish)).rejects.toThrow(
      `token keys to 127.0.0.1:${servers[1].port}`,
    );
    servers[1].handle = directories[1].handle;
    gate.now = MIDNIGHT + DAY - HOUR;
    await expect(keys.rotate('work', publish)).rejects.toThrow(/due in 3600 seconds/);
    expect((await lists()).map(({ length }) => length)).toEqual([5, 5]);
  });

  test.each([
    [
      'one directory misses it',
      /503.*contradicts/,
      1,
      (servers) => Object.assign(servers[1], { handle: failing }),
    ],
    [
      'publishing is too slow',
      /more than 240 seconds$/,
      2,
      () => Object.assign(gate, { now: gate.now + 240 }),
    ],
  ])('if %s, the old keys stay and are confirmed', async (_what, why, afterRound, spoil) => {
    const { keys, servers, publish, lists, verdicts } = await publishing();
    const before = keys.list();
    let round = 0;
    const spoiled = async () => {
      const failures = await publish();
      round += 1;
      if (round === afterRound) spoil(servers);
      return failures;
    };
    await expect(keys.rotate('work', spoiled)).rejects.toThrow(why);
    expect(keys.list()).toEqual(before);
    expect((await lists())[0]).toHaveLength(9);
    expect(await verdicts()).toEqual(['confirmed']);

    servers[1].handle = directories[1].handle;
    await keys.rotate('work', publish);
    expect(keys.list()[0].generation).toBe(1);
    expect(await verdicts()).toEqual(['confirmed']);
  });
});
