// Passes that need more than one token.

import { describe, expect, onTestFinished, test } from 'vitest';
import { RETRY } from '#sdk/client/busy.js';
import { PassRoute, parseNeed } from '#sdk/client/pass-route.js';
import { instalmentOf, workIntoPass } from '#sdk/client/pass-work.js';
import { SiteClient } from '#sdk/client/site-client.js';
import { platform } from '#sdk/platform/node.js';
import { failure, setUp, textOf } from './support/fixtures.js';
import { makeKey } from './support/protocol.js';

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const refusal = (status, code) => ({ status, headers: { 'postern-refusal': code } });

function withoutPauses() {
  const { firstMs } = RETRY;
  RETRY.firstMs = 0;
  onTestFinished(() => void Object.assign(RETRY, { firstMs }));
}

describe('fetch', () => {
  test('pays from stock first, then by work, and the request brings the last token', async () => {
    const { gate, postern } = await setUp({ need: 9, price: 1 });
    await postern.stock(4);
    expect(await textOf(postern.fetch('/slow?a=%2F'))).toBe('welcome');
    expect([gate.tokensShown().length, sum(gate.payments), gate.batches]).toEqual([4, 5, [4]]);
    expect(gate.admitted.map((it) => [Boolean(it.token), gate.paidInto(it)])).toEqual([[true, 9]]);
    const targets = gate.requestsTo('pass').map(({ url }) => new URL(url, gate.origin));
    expect(new Set(targets.map((url) => url.searchParams.get('for')))).toEqual(
      new Set(['/slow?a=%2F']),
    );
  });

  test('asks nothing of the pass route if one token is enough', async () => {
    const { gate, postern } = await setUp({ need: 1 });
    expect(await textOf(postern.fetch('/'))).toBe('welcome');
    expect(gate.requestsTo('pass')).toEqual([]);
  });

  test.each([0, 16])('with %i in stock, nothing is paid with the old pass', async (stock) => {
    const { gate, postern } = await setUp({ need: 3 });
    await postern.stock(stock);
    await textOf(postern.fetch('/'));
    const { cookie } = gate.admitted[0].headers;
    // The pass is still live, but too low for the next page.
    const challenge = (await fetch(gate.origin)).headers.get('www-authenticate');
    const tooLow = { status: 401, headers: { 'www-authenticate': challenge, 'postern-need': 3 } };
    gate.options.tamper.site = (reply, { token }) => (token ? reply : tooLow);
    const before = gate.log.length;
    await textOf(postern.fetch('/'));
    const [first, ...rest] = gate.log.slice(before).map(({ headers }) => headers.cookie);
    expect(first).toBe(cookie);
    expect(rest).not.toContain(cookie);
    expect(gate.paidInto(gate.admitted.at(-1))).toBe(3);
  });

  test('a site that asks for everything gets sixteen stored tokens', async () => {
    const { gate, postern } = await setUp({ need: 1000 });
    await postern.stock(32);
    await textOf(postern.fetch('/'));
    expect(await postern.balance()).toBe(16);
    expect(gate.paidInto(gate.admitted[0])).toBe(1000);
  });

  test('a member spends one token, whatever is asked', async () => {
    const { gate, postern } = await setUp({ need: 5, keys: [makeKey({ keyClass: 'member' })] });
    await postern.claim('10; sealed="AAAA"');
    expect(await textOf(postern.fetch('/'))).toBe('welcome');
    expect([await postern.balance(), gate.requestsTo('pass')]).toEqual([9, []]);
  });

  test('without cookies a pass is of no use, so only one token is spent', async () => {
    const { gate, postern } = await setUp({ need: 5 });
    expect(await textOf(postern.fetch('/', { credentials: 'omit' }))).toBe('welcome');
    expect(gate.requestsTo('pass')).toEqual([]);
  });

  test('a gate that keeps no pass gets one further token', async () => {
    const { gate, postern } = await setUp({ need: 9, givesPasses: false });
    await postern.stock(16);
    await textOf(postern.fetch('/'));
    expect([await postern.balance(), gate.payments]).toEqual([14, []]);
  });

  test('if the work is too much, the request goes with what has been paid', async () => {
    const { gate, postern } = await setUp({ need: 50 }, { maxSeconds: 1 });
    await postern.stock(4);
    gate.options.price = 1e9;
    expect(await textOf(postern.fetch('/'))).toBe('welcome');
    expect(gate.paidInto(gate.admitted[0])).toBe(4);
  });

  test('a further token that a busy gate left unspent stays in the wallet', async () => {
    const pass = (reply, { token }) => (token ? refusal(503, 'gate-busy') : reply);
    const { gate, postern } = await setUp({ need: 3, tamper: { pass } });
    await postern.stock(4);
    await textOf(postern.fetch('/'));
    expect([await postern.balance(), sum(gate.payments)]).toEqual([3, 2]);
  });

  test('an abort ends the payment, and the request is not sent again', async () => {
    const controller = new AbortController();
    const pass = () => ({ raw: () => controller.abort(new Error('enough')) });
    const { gate, postern } = await setUp({ need: 3, tamper: { pass } });
    await expect(postern.fetch('/', { signal: controller.signal })).rejects.toThrow(/^enough$/);
    expect(gate.requestsTo('site')).toHaveLength(1);
  });
});

describe('the cookie', () => {
  const renewing = (value) => ({ headers: { 'set-cookie': `postern=${value}; Max-Age=600` } });

  test('follows a renewal', async () => {
    const { gate, postern } = await setUp({ need: 1 });
    await textOf(postern.fetch('/'));
    gate.options.tamper.site = () => renewing('renewed');
    for (const _ of [1, 2]) await textOf(postern.fetch('/'));
    expect(gate.log.at(-1).headers.cookie).toBe('postern=renewed');
  });

  test('of a new pass is not displaced by a late renewal of the old one', async () => {
    const { gate, postern } = await setUp({ need: 1, passRequests: 2 });
    await textOf(postern.fetch('/'));
    const answer = await new Promise((arrived) => {
      gate.options.site = ({ url }) =>
        url === '/poll' ? new Promise((resolve) => arrived({ resolve, poll })) : {};
      const poll = textOf(postern.fetch('/poll'));
    });
    await textOf(postern.fetch('/'));
    answer.resolve(renewing('old'));
    await answer.poll;
    await textOf(postern.fetch('/'));
    expect(gate.tokensShown()).toHaveLength(2);
  });
});

test('a pass that is bought without a visit is filled too', async () => {
  const { gate } = await setUp({ need: 6 });
  const client = new SiteClient({ origin: gate.origin, transport: platform.createTransport() });
  const { pass } = await client.buyPass(await client.challenge());
  expect(gate.paidInto({ headers: { cookie: pass.pair } })).toBe(6);
});

describe('work into a pass', () => {
  async function start(gateOptions, options) {
    const { gate } = await setUp(gateOptions);
    const route = new PassRoute(platform.createTransport(), new URL(gate.origin));
    const run = () => workIntoPass(route, gateOptions.need, { maxSeconds: 60, ...options });
    return { gate, run };
  }

  test.each([
    [100, undefined, 1],
    [40, 1, 10],
    [100, 1, 15],
    [100, 60, 1],
    [6, 0.5, 4],
    [3, 0.001, 3],
    [1000, 0, 64],
  ])('with %i owed at %s seconds each, the next instalment is %i', (owed, seconds, count) => {
    expect(instalmentOf(owed, seconds)).toBe(count);
  });

  test('stops as soon as the rate has fallen', async () => {
    const { gate, run } = await start({ need: 500 });
    gate.options.tamper.pass = () => {
      gate.options.need = 1;
    };
    await run();
    expect(gate.payments).toEqual([1, expect.any(Number)]);
  });

  test('reports progress over the whole, on one quote', async () => {
    const fractions = [];
    const onProgress = ({ fraction }) => fractions.push(fraction);
    const { gate, run } = await start({ need: 4, price: 2 }, { onProgress });
    await run();
    expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
    expect(fractions).toContain(0.25);
    expect(fractions.indexOf(1)).toBe(fractions.length - 1);
    expect(gate.requestsTo('quote').map(({ url }) => url)).toEqual([
      '/.well-known/postern/work?pass',
    ]);
  });

  test('sends the same work again after a 503 and a lost reply', async () => {
    withoutPauses();
    const mishaps = [refusal(503, 'gate-full'), { raw: (response) => response.destroy() }];
    const { gate, run } = await start({ need: 1, price: 1, tamper: { pass: () => mishaps.pop() } });
    await run();
    expect([gate.requestsTo('pass').length, gate.payments]).toEqual([3, [1]]);
  });

  test.each([
    [refusal(503, 'gate-busy'), 7, 1],
    [refusal(403, 'quote-expired'), 2, 2],
    [refusal(403, 'work-invalid'), 1, 1],
  ])('gives up on %j after %i payments and %i quotes', async (reply, payments, quotes) => {
    withoutPauses();
    const { gate, run } = await start({ need: 1, tamper: { pass: () => reply } });
    await expect(run()).rejects.toEqual(failure('issuance-refused'));
    const counts = ['pass', 'quote'].map((route) => gate.requestsTo(route).length);
    expect(counts).toEqual([payments, quotes]);
  });

  test('ends at a gate that is never satisfied', async () => {
    const pass = (reply) => ({ ...reply, headers: { ...reply.headers, 'postern-need': 1 } });
    const { gate, run } = await start({ need: 1, tamper: { pass } });
    await expect(run()).rejects.toEqual(failure('too-expensive'));
    expect(gate.payments).toHaveLength(128);
  });
});

test.each([
  ['0', 0],
  ['12', 12],
  ['9'.repeat(30), 1000],
  ['-1', undefined],
  ['1.5', undefined],
  ['2, 3', undefined],
  ['', undefined],
])('Postern-Need: %s is read as %s', (header, need) => {
  expect(parseNeed(header)).toBe(need);
});
