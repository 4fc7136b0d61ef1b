/** A gate whose store or clock has failed it sells no token that it refuses, and takes none twice. */

import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { Valkey } from 'iovalkey';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { statusOfNamed } from '#sdk/lookup/key-status.js';
import { Wallet } from '#sdk/wallet/wallet.js';
import { toBase64url } from '#sdk/wire/bytes.js';
import { MAX_COMMITTED_KEYS } from '#sdk/wire/committed-keys.js';
import { KEY_CLASSES, MAX_KEYS_A_DAY } from '#sdk/wire/issuer-directory.js';
import { planRecovery } from '#service/gate/issuer/recovery.js';
import { publishingOf } from '#service/gate/issuer/rotation-limits.js';
import { Schedule } from '#service/gate/issuer/schedule.js';
import { ALL_TIME } from '#service/gate/store/store.js';
import { startRedis } from '#support/redis.js';
import { scratchFolder } from '../../support/folder.js';
import { DAY, startGate } from '../../support/gate.js';
import { ask, until } from '../../support/http.js';
import { lacks } from '../../support/programs.js';
import {
  buyPass,
  keysOf,
  mintTokens,
  orderFrom,
  SITE,
  spend,
  submit,
} from '../../support/tokens.js';

const NOON = 20_800 * DAY + DAY / 2;

const mint = (gate, count = 1) => mintTokens(gate, count, { site: SITE });
async function outcomeOf(gate, token) {
  const { code, status } = await spend(gate, token, { host: SITE });
  return code ?? status;
}
const freshOutcome = async (gate) => outcomeOf(gate, (await mint(gate))[0]);
const again = async (gate, options) => {
  await gate.stop();
  return startGate({ data: gate.data, now: gate.now, ...options });
};

describe('a clock that jumps', () => {
  async function jumped(gate, days, during = () => {}) {
    gate.now += days * DAY;
    await during();
    await gate.core.store.prune(gate.now);
    gate.now -= days * DAY;
  }

  test.each([2, 61, 4000])('%i days ahead and back sells good tokens again', async (days) => {
    const gate = await startGate({ now: NOON });
    const [spent] = await mint(gate);
    expect(await outcomeOf(gate, spent)).toBe(200);
    const order = await orderFrom(gate, 1, { site: SITE });
    await jumped(gate, days, async () => {
      expect(await freshOutcome(gate)).toBe(200);
      gate.now += 2 * DAY;
      await gate.core.store.prune(gate.now);
      gate.now -= 2 * DAY;
    });
    expect((await submit(gate, order)).code).toBe('key-expired');
    expect(await outcomeOf(gate, spent)).toBe('token-expired');
    expect(gate.log).toEqual([expect.stringContaining('the clock has jumped')]);

    const restarted = await again(gate);
    for (let day = 0; day < 5; day++) {
      const [token] = await mint(restarted);
      restarted.now += DAY;
      expect([await outcomeOf(restarted, token), await outcomeOf(restarted, token)]).toEqual([
        200,
        'token-spent',
      ]);
    }
  });

  test('back and forward again voids nothing', async () => {
    const gate = await startGate({ now: NOON - 3 * DAY });
    const [old] = await mint(gate);
    expect(await outcomeOf(gate, old)).toBe(200);
    gate.now = NOON;
    await gate.core.store.prune(NOON);
    const [kept] = await mint(gate);
    await jumped(gate, -3, async () => {
      await until(() => gate.log.length > 0);
      expect([await outcomeOf(gate, old), await freshOutcome(gate)]).toEqual([
        'token-expired',
        200,
      ]);
    });
    expect(await outcomeOf(gate, kept)).toBe(200);
  });

  test('ahead during a rotation leaves tokens their whole life afterwards', async () => {
    const gate = await startGate({ now: NOON });
    await jumped(gate, 100, () => gate.core.issuer.keys.rotate('work'));
    await until(() => gate.log.length > 0);
    const [token] = await mint(gate);
    gate.now += DAY;
    expect(await outcomeOf(gate, token)).toBe(200);
  });

  test('ahead for less than an hour costs no record', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => vi.useRealTimers());
    const gate = await startGate({ now: NOON });
    const prune = vi.spyOn(gate.core.store, 'prune').mockResolvedValue();
    gate.now += 61 * DAY;
    await vi.advanceTimersByTimeAsync(60_000);
    expect(prune.mock.calls.flat()).toEqual(Array(4).fill(NOON));
  });
});

describe('a store on file', () => {
  async function used() {
    const gate = await startGate({ now: NOON });
    const [spent, kept] = await mint(gate, 2);
    await gate.stop();
    const backup = join(scratchFolder(), 'spent.mdb');
    cpSync(join(gate.data, 'spent.mdb'), backup);
    const running = await again(gate);
    expect(await outcomeOf(running, spent)).toBe(200);
    await running.stop();
    return { gate: running, spent, kept, backup };
  }

  test.each([
    ['is deleted', (data) => rmSync(join(data, 'spent.mdb'))],
    [
      'is deleted with the state',
      (data) => ['spent.mdb', 'state.json'].map((it) => rmSync(join(data, it))),
    ],
    ['comes back from a backup', (data, backup) => cpSync(backup, join(data, 'spent.mdb'))],
  ])('that %s brings no token back', async (_what, spoil) => {
    const { gate: first, spent, backup } = await used();
    spoil(first.data, backup);
    const gate = await again(first);
    expect([await outcomeOf(gate, spent), await freshOutcome(gate)]).toEqual([
      'token-expired',
      200,
    ]);
    expect(gate.log).toEqual([expect.stringContaining('has lost records')]);
    expect((await again(gate)).log).toEqual([]);
  });

  test('needs no state, and makes a damaged one anew', async () => {
    const { gate: first, kept } = await used();
    writeFileSync(join(first.data, 'state.json'), '{"version":1,');
    const gate = await again(first);
    expect([await outcomeOf(gate, kept), ...gate.log]).toEqual([
      200,
      expect.stringContaining('damaged'),
    ]);
  });

  test('that moves with its whole folder loses nothing', async () => {
    const { gate: first, spent, kept } = await used();
    const data = join(scratchFolder(), 'moved');
    cpSync(first.data, data, { recursive: true });
    const gate = await again(first, { data });
    expect([await outcomeOf(gate, spent), await outcomeOf(gate, kept)]).toEqual([
      'token-spent',
      200,
    ]);
  });

  test("that is lost again and again never trips a wallet's limit", async () => {
    let gate = await startGate({ now: NOON });
    const wallet = new Wallet(SITE, new Map(), () => gate.now);
    const look = async () => {
      const keys = gate.core.issuer.keys.list(SITE);
      await wallet.witness(keys.map(({ publicKey }) => toBase64url(publicKey)));
      return keys.filter(({ issues }) => issues).map(({ keyClass }) => keyClass);
    };
    const classes = [await look()];
    const said = [];
    for (let loss = 0; loss < 4; loss++) {
      await gate.stop();
      rmSync(join(gate.data, 'spent.mdb'));
      gate = await again(gate, { now: gate.now + 60 });
      classes.push(await look());
      said.push(...gate.log);
    }
    expect(classes).toEqual([['work', 'member'], ['work', 'member'], ['work'], [], []]);
    expect(said.join()).toMatch(/another work key now, so there is none for \d+ minutes/);
    for (; gate.now < NOON + 1.1 * DAY; gate.now += 3600) await look();
    expect(await look()).toEqual(['work', 'member']);
    expect(await freshOutcome(gate)).toBe(200);
  });
});

test('whenever losses come, clients meet few enough keys, and directories confirm each', async () => {
  const gaps = fc.array(fc.oneof(fc.nat(3600), fc.nat(DAY)), { minLength: 1, maxLength: 5 });
  const kinds = [
    undefined,
    await publishingOf(() => [5]),
    await publishingOf((it) => (it === 'work' ? [5, 1] : [5])),
  ];
  const property = fc.property(
    fc.nat(60 * DAY),
    gaps,
    fc.constantFrom(...kinds),
    (start, waits, publishing) => {
      let schedule = new Schedule({ work: DAY, member: 30 * DAY }, []);
      let now = NOON + start;
      const [seenAt, lists] = [new Map(), new Map()];
      const nameOf = ({ keyClass, epoch, of }) => [keyClass, epoch, of.generation].join();

      /** Each list only grows. */
      function publish({ from, until }) {
        const list = lists.get(from) ?? new Map();
        for (const term of schedule.toCommit(from, until, now)) {
          for (const type of publishing.typesOf(term.keyClass)) {
            list.set(`${nameOf(term)} ${type}`, { ...term, type, key: nameOf(term) });
          }
        }
        lists.set(from, list);
        expect(list.size).toBeLessThanOrEqual(MAX_COMMITTED_KEYS);
        return [...list.values()];
      }
      function pass(seconds) {
        for (const end = now + seconds; now < end; now = Math.min(end, now + 1800)) {
          const live = KEY_CLASSES.flatMap((it) => schedule.live(it, now)).map(nameOf);
          for (const name of live) seenAt.set(name, now);
          const recent = [...seenAt.values()].filter((at) => now - at < DAY);
          expect(recent.length).toBeLessThanOrEqual(MAX_KEYS_A_DAY);
          if (publishing)
            expect(statusOfNamed(publishing.spansAt(now).map(publish), live)).toBe('confirmed');
        }
      }

      pass(DAY);
      for (const wait of waits) {
        schedule = schedule.with(
          planRecovery(schedule, { forgottenUntil: ALL_TIME, now, publishing }).rotations,
        );
        pass(wait + 1);
      }
      pass(2 * DAY);
      for (const keyClass of KEY_CLASSES) expect(schedule.live(keyClass, now)).not.toEqual([]);
    },
  );
  const twiceBeforeMidnight = [11.5 * 3600 - DAY, [780, 0], kinds[1]];
  fc.assert(property, {
    seed: 1,
    numRuns: 60,
    examples: [twiceBeforeMidnight],
  });
});

describe.skipIf(lacks('redis-server'))('Redis', () => {
  test.each([
    ['crashes with nothing saved', (redis) => redis.restart()],
    ['crashes back to a snapshot', (redis) => redis.restart(), (client) => client.save()],
    ['is emptied', (_redis, client) => client.flushall()],
    ['evicts a ledger', async (_redis, client) => client.del(await client.keys('*:uses:*:1'))],
  ])('that %s brings no token back, at any replica', async (_what, spoil, prepare) => {
    const redis = await startRedis({ appendonly: 'no' });
    onTestFinished(redis.close);
    const client = new Valkey({ host: '127.0.0.1', port: redis.port }).on('error', () => {});
    onTestFinished(() => client.disconnect());
    const one = await startGate({ store: redis.url });
    const secretFile = join(one.data, 'secret');
    const gates = [one, await startGate({ store: redis.url, secretFile, now: one.now })];
    const tokens = await mint(one, 2);
    await prepare?.(client);
    for (const at of [0, 1]) expect(await outcomeOf(gates[at], tokens[at])).toBe(200);

    await spoil(redis, client);
    for (const gate of gates) {
      await until(async () => {
        const outcomes = await Promise.all(tokens.map((token) => outcomeOf(gate, token)));
        expect(outcomes).not.toContain(200);
        return gate.core.issuer.keys.list(SITE)[0]?.generation > 0;
      });
    }
    await until(async () => (await outcomeOf(gates[1], (await mint(one))[0])) === 200);
    // One rotation between them, or replicas would use up the keys that clients allow.
    expect(await keysOf(gates[1], SITE)).toEqual(await keysOf(one, SITE));
    expect(one.core.issuer.keys.list(SITE).map(({ generation }) => generation)).toEqual([1, 1]);
  });
});

test('a restart refills no pass', async () => {
  const first = await startGate({ passRequests: 3 });
  const passes = [await buyPass(first, SITE), await buyPass(first, SITE)];
  const visits = async (gate, cookie, count) => {
    const outcomes = [];
    while (outcomes.length < count) {
      const { code, status } = await ask(gate, '/', { headers: { host: SITE, cookie } });
      outcomes.push(code ?? status);
    }
    return outcomes;
  };
  await visits(first, passes[0], 3);
  await visits(first, passes[1], 1);
  // A gate beside it knows of the used-up one at once, as one would after a crash.
  const beside = await startGate({ passRequests: 3, data: first.data, now: first.now });
  expect(await visits(beside, passes[0], 1)).toEqual(['pass-used-up']);

  const gate = await again(first, { passRequests: 3 });
  expect(await visits(gate, passes[0], 1)).toEqual(['pass-used-up']);
  expect(await visits(gate, passes[1], 3)).toEqual([200, 200, 'pass-used-up']);
});
