import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { formatGrant, parseGrant } from '#sdk/wire/grant.js';
import { startRedis } from '#support/redis.js';
import { startGate } from '../../support/gate.js';
import { ask, NAVIGATION, SCRIPT, until } from '../../support/http.js';
import { lacks } from '../../support/programs.js';
import { grantingSite } from '../../support/site.js';
import { buyPass, keysOf, orderFrom, passBehind, spend, submit } from '../../support/tokens.js';

const memberGate = async (options) =>
  startGate({ mode: 'auto', site: await grantingSite(), ...options });

const logIn = (gate, subject = 'alice', headers = {}) =>
  ask(gate, '/', { headers: { 'x-grant': `10; subject="${subject}"`, ...headers } });

const grantFor = async (...given) => (await logIn(...given)).headers['postern-grant'];

async function memberOrder(gate, count, site = gate.host) {
  const key = (await keysOf(gate, site)).find(({ keyClass }) => keyClass === 'member');
  return orderFrom(gate, count, { key, site });
}

const claim = (gate, order, grant, headers) =>
  submit(gate, order, undefined, { 'postern-grant': grant, ...headers });

describe('a grant', () => {
  test('is sealed, uncacheable and new each time, and gives no pass on a calm day', async () => {
    const gate = await memberGate();
    const replies = [await logIn(gate), await logIn(gate)];
    const [one, two] = replies.map(({ headers }) => parseGrant(headers['postern-grant']));
    expect(one.tokens).toBe(10);
    expect(replies[0].rawHeaders.join()).not.toContain('alice');
    expect(one.sealed.filter((byte, at) => byte === two.sealed[at]).length).toBeLessThan(10);
    expect(replies[0].headers['cache-control']).toBe('max-age=60, private, no-store');
    expect(replies[0].headers['set-cookie']).toEqual([expect.stringMatching(/^postern-member=/)]);
  });

  test('that is malformed is dropped, and logged without its text', async () => {
    const gate = await memberGate();
    const good = '10; subject="alice"';
    const bad = [
      'alice',
      '0; subject="alice"',
      '10; subject=""',
      `1; subject="${'alice'.repeat(52)}"`,
      `${good}, ${good}`,
      `${good};subject="bob"`,
      '10; sealed="alice"',
    ];
    for (const header of bad) {
      const { status, headers } = await ask(gate, '/', { headers: { 'x-grant': header } });
      expect([status, headers['postern-grant']]).toEqual([200, undefined]);
    }
    expect(gate.log).toEqual(bad.map(() => expect.stringContaining('Postern-Grant')));
    expect(gate.log.join()).not.toContain('alice');
  });

  test('pays for one batch of member tokens, first in the rate limiter, and a lost reply is sent again', async () => {
    const gate = await memberGate({ price: 1_000_000, memberTokens: 20 });
    const { policy } = gate.core;
    const enter = vi.spyOn(policy.limiters.issuance, 'enter');
    const [grant, order, other] = [
      await grantFor(gate),
      await memberOrder(gate, 10),
      await memberOrder(gate, 1),
    ];
    const { body } = await claim(gate, order, grant);
    const tokens = order.complete(body);
    expect(enter.mock.calls[0][0].priority).toBe(Infinity);
    for (const _ of [1, 2]) {
      expect((await claim(gate, other, grant)).code).toBe('grant-used');
      // The last 64 bytes are the proof, which is new each time.
      const again = await claim(gate, order, grant);
      expect(again.body.subarray(0, -64)).toEqual(body.subarray(0, -64));
    }
    expect((await claim(gate, order, grant)).code).toBe('grant-used');
    // Repeats have not counted against the subject.
    expect((await claim(gate, await memberOrder(gate, 10), await grantFor(gate))).status).toBe(200);

    policy.mode = 'siege';
    expect((await spend(gate, tokens[0])).status).toBe(200);
    expect(policy.lanes.counts.member.admitted).toBe(1);
  });

  test('pays once when it is raced', async () => {
    const gate = await memberGate();
    const grant = await grantFor(gate);
    const orders = await Promise.all(Array.from({ length: 8 }, () => memberOrder(gate, 1)));
    const replies = await Promise.all(orders.map((order) => claim(gate, order, grant)));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, ...Array(7).fill(409)]);
  });

  test('selects the class, and is not used up by a refusal', async () => {
    const gate = await memberGate();
    const [grant, order] = [await grantFor(gate), await memberOrder(gate, 1)];
    const { sealed } = parseGrant(grant);
    const raised = formatGrant({ tokens: 64, sealed });
    const codes = [
      await submit(gate, order),
      await claim(gate, await orderFrom(gate), grant),
      await claim(gate, await memberOrder(gate, 11), raised),
      await claim(gate, await memberOrder(gate, 1, 'other.test'), grant),
      await claim(
        gate,
        order,
        formatGrant({ tokens: 10, sealed: sealed.with(20, sealed[20] ^ 1) }),
      ),
      await claim(gate, order, '10; subject="alice"'),
    ].map(({ code }) => code);
    expect(codes).toEqual([
      'key-expired',
      'key-expired',
      'batch-too-large',
      ...Array(3).fill('grant-invalid'),
    ]);
    expect((await claim(gate, order, grant)).status).toBe(200);
    gate.now += 300;
    expect((await claim(gate, await memberOrder(gate, 1), grant)).code).toBe('grant-expired');
  });

  test('costs no allowance when its batch is refused, for whatever reason', async () => {
    const gate = await memberGate({ memberTokens: 24 });
    const attempt = async (order, grant) =>
      (await claim(gate, order, grant ?? (await grantFor(gate)))).code ?? 'issued';
    const ten = () => memberOrder(gate, 10);
    expect(await attempt(await ten())).toBe('issued');

    const noPoints = await ten();
    noPoints.body.fill(0xff, -32);
    expect(await attempt(noPoints)).toBe('batch-malformed');
    const limiter = gate.core.policy.limiters.issuance;
    vi.spyOn(limiter, 'enter').mockImplementationOnce(({ turnAway }) => turnAway());
    expect(await attempt(await ten())).toBe('gate-busy');

    // Copies of one request are charged once.
    const [order, shared] = [await ten(), await grantFor(gate)];
    const copies = await Promise.all([1, 2].map(() => attempt(order, shared)));
    expect(copies).toEqual(['issued', 'issued']);

    const grant = await grantFor(gate);
    expect(await attempt(await ten(), grant)).toBe('member-limit');
    expect(await attempt(await memberOrder(gate, 4), grant)).toBe('issued');
    expect(await attempt(await memberOrder(gate, 1))).toBe('member-limit');
  });

  test('is limited by subject and key, whatever the host, and across a restart', async () => {
    const first = await memberGate({ memberTokens: 14 });
    const attempt = async (gate, subject, count, headers) => {
      const grant = await grantFor(gate, subject, headers);
      return (
        (await claim(gate, await memberOrder(gate, count, headers?.host), grant)).code ?? 'issued'
      );
    };
    expect([await attempt(first, 'alice', 10), await attempt(first, 'alice', 4)]).toEqual([
      'issued',
      'issued',
    ]);
    await first.stop();
    const gate = await memberGate({ memberTokens: 14, data: first.data, now: first.now });
    expect(await attempt(gate, 'alice', 1, { host: 'other.test' })).toBe('member-limit');
    expect(await attempt(gate, 'bob', 10)).toBe('issued');
    await gate.core.issuer.keys.rotate('member');
    expect(await attempt(gate, 'alice', 10)).toBe('issued');
  });
});

test.skipIf(lacks('redis-server'))(
  'gates on one Redis share grants, limits and rotations',
  async () => {
    const redis = await startRedis();
    onTestFinished(redis.close);
    const shared = { store: redis.url, memberTokens: 10 };
    const one = await memberGate(shared);
    const two = await memberGate({ ...shared, now: one.now, secretFile: join(one.data, 'secret') });
    const host = { host: one.host };
    const [grant, order, other] = [
      await grantFor(one),
      await memberOrder(one, 10),
      await memberOrder(one, 1),
    ];
    const replies = [
      await claim(one, order, grant),
      await claim(two, order, grant, host),
      await claim(two, other, grant, host),
      await claim(two, other, await grantFor(two, 'alice', host)),
    ];
    expect(replies.map(({ code, status }) => code ?? status)).toEqual([
      200,
      200,
      'grant-used',
      'member-limit',
    ]);

    await one.core.issuer.keys.rotate('member');
    await until(() => two.core.issuer.keys.list().at(-1).generation === 1);
    two.core.policy.mode = 'siege';
    const [token] = order.complete(replies[0].body);
    expect((await spend(two, token, host)).code).toBe('token-expired');
  },
);

describe('while the gate is engaged', () => {
  const engaged = () => memberGate({ mode: 'siege', rules: [{ path: '/', token: 'exempt' }] });

  test("a grant moves a pass to the member lane, in its subject's one flow", async () => {
    const gate = await engaged();
    const bought = await buyPass(gate);
    // The cookie names the lane, which so outlives a restart.
    const { pass: moved } = await logIn(gate, 'alice', { cookie: bought });
    expect(moved).not.toBe(bought);
    expect(passBehind(gate, moved)).toBe(passBehind(gate, bought));
    const [given, bobs] = [(await logIn(gate)).pass, (await logIn(gate, 'bob')).pass];
    for (const cookie of [bought, given]) await ask(gate, '/news', { headers: { cookie } });
    expect(gate.core.policy.lanes.counts.member.admitted).toBe(2);
    expect(passBehind(gate, given).flow).toBe(passBehind(gate, bought).flow);
    expect(passBehind(gate, bobs).flow).not.toBe(passBehind(gate, bought).flow);
  });

  test("a grant renews a member's pass and fills it again, even once it is used up", async () => {
    const gate = await memberGate({ mode: 'siege', passRequests: 3 });
    const { pass: first } = await logIn(gate, 'alice', { cookie: await buyPass(gate) });
    const read = async (cookie) => {
      const { code, status } = await ask(gate, '/news', { headers: { ...NAVIGATION, cookie } });
      return code ?? status;
    };
    const readAll = async (cookie) => {
      let pages = 0;
      while (pages < 10 && (await read(cookie)) === 200) pages += 1;
      return pages;
    };
    expect([await readAll(first), await read(first)]).toEqual([3, 'pass-used-up']);

    gate.now += 599;
    const { pass: renewed } = await logIn(gate, 'alice', { ...SCRIPT, cookie: first });
    gate.now += 599;
    expect([await read(first), await readAll(renewed)]).toEqual(['pass-expired', 3]);
    expect(gate.core.policy.lanes.counts.member.admitted).toBe(6);
  });

  test("a member's token gets in when work passes fill the table, and its pass stays", async () => {
    const gate = await memberGate({ maxPasses: 3 });
    const order = await memberOrder(gate, 1);
    const [token] = order.complete((await claim(gate, order, await grantFor(gate))).body);
    gate.core.policy.mode = 'siege';
    const fillTable = () => Promise.all([1, 2, 3].map(() => buyPass(gate)));
    await fillTable();
    const { status, pass: cookie } = await spend(gate, token);
    await fillTable();
    expect([status, (await ask(gate, '/', { headers: { cookie } })).status]).toEqual([200, 200]);
    expect([gate.core.policy.lanes.counts.member.admitted, gate.core.passes.size]).toEqual([2, 3]);
  });

  test("a member's token gets in when members' passes fill the table", async () => {
    const gate = await memberGate({ maxPasses: 1 });
    const order = await memberOrder(gate, 2);
    const tokens = order.complete((await claim(gate, order, await grantFor(gate))).body);
    gate.core.policy.mode = 'siege';
    for (const token of tokens) expect((await spend(gate, token)).status).toBe(200);
  });

  test("a subject has eight promotions in a pass's life, and a promoted pass takes no more", async () => {
    const gate = await engaged();
    const { pass: cookie } = await logIn(gate);
    const passes = [];
    for (let round = 0; round < 9; round++) {
      await logIn(gate, 'alice', { cookie });
      passes.push((await logIn(gate)).pass !== undefined);
    }
    expect(passes).toEqual([...Array(7).fill(true), false, false]);
    const bought = await buyPass(gate);
    await logIn(gate, 'alice', { cookie: bought });
    expect(passBehind(gate, bought).queueClass).toBe('work');
    gate.now += 600;
    expect((await logIn(gate)).pass).toBeDefined();
  });
});
