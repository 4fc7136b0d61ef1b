/** What the gate gives `keep.js`. */

import { describe, expect, test, vi } from 'vitest';
import { ROUTES } from '#sdk/wire/names.js';
import { loadAssets } from '#service/gate/pages/assets.js';
import { KEEP_SCRIPT, parseKeepStatus } from '#service/gate/pages/keep-status.js';
import { startGate } from '../../support/gate.js';
import { ask, NAVIGATION, SCRIPT } from '../../support/http.js';
import { startSite } from '../../support/site.js';
import { buyPass, passBehind } from '../../support/tokens.js';
import { LISTENERS } from '../hostile/fixtures.js';

async function keep(gate, cookie = '') {
  const reply = await ask(gate, `${ROUTES.pass}?keep`, { headers: { ...SCRIPT, cookie } });
  expect(reply.status).toBe(204);
  const cookies = reply.headers['set-cookie'];
  return { ...parseKeepStatus(reply.headers['postern-keep']), cookies, pass: reply.pass };
}

describe.each(LISTENERS)('%s', (_name, start) => {
  test.each([
    ['open', 'calm'],
    ['auto', 'calm'],
    ['siege', 'none'],
  ])('in %s mode serves the script and its files, and says %s', async (mode, state) => {
    const gate = await start({ mode });
    const { status, headers, text } = await ask(gate, KEEP_SCRIPT);
    expect([status, headers['content-type']]).toEqual([200, 'text/javascript; charset=utf-8']);
    const files = text.match(/\/\.well-known\/postern\/assets\/[\w.]+/g);
    const replies = await Promise.all(files.map((it) => ask(gate, it)));
    expect(replies.map((it) => it.status)).toEqual([200, 200]);
    expect(await keep(gate)).toMatchObject({ state, cookies: undefined });
    expect(gate.site.seen).toEqual([]);
  });
});

test('the script is small', async () => {
  const { files } = await loadAssets();
  expect(files.get(KEEP_SCRIPT).variantFor('gzip').body.length).toBeLessThan(3000);
});

test('a calm gate renews no pass, even where a rule requires one', async () => {
  const gate = await startGate({ mode: 'auto', rules: [{ path: '/*', token: 'required' }] });
  const cookie = await buyPass(gate);
  gate.now += 300;
  expect(await keep(gate, cookie)).toMatchObject({ state: 'calm', pay: 0, cookies: undefined });
});

test('asking keeps a pass from lapsing, and costs it nothing', async () => {
  const gate = await startGate();
  let cookie = await buyPass(gate);
  for (let round = 0; round < 3; round++) {
    gate.now += 500;
    const status = await keep(gate, cookie);
    expect(status).toMatchObject({ state: 'work', pay: 0, requests: 300, idle: 600 });
    cookie = status.pass;
  }
  expect((await ask(gate, '/', { headers: { cookie } })).status).toBe(200);
});

test('a dead pass is neither removed nor revived, and no refusal is counted', async () => {
  const gate = await startGate();
  const [usedUp, lapsed] = [await buyPass(gate), await buyPass(gate)];
  passBehind(gate, usedUp).balance.tokens = 0;
  const none = { state: 'none', pay: 1, cookies: undefined };
  gate.now += 300;
  expect(await keep(gate, usedUp)).toMatchObject(none);
  gate.now += 301;
  expect(await keep(gate, lapsed)).toMatchObject(none);
  expect(await keep(gate, 'postern=nonsense')).toMatchObject(none);
  expect(gate.core.refusals.size).toBe(0);
});

test('a member whom the site vouched for on a calm day is asked for no work', async () => {
  const site = await startSite((_request, response) =>
    response.setHeader('postern-grant', '1; subject="ann"').end(),
  );
  const gate = await startGate({ mode: 'auto', site });
  const [voucher] = (await ask(gate, '/', { headers: NAVIGATION })).headers['set-cookie'];
  gate.core.policy.mode = 'siege';
  expect(await keep(gate, voucher.split(';')[0])).toMatchObject({ state: 'member', pay: 0 });
});

test('the question of other clients still renews nothing, and removes a dead pass', async () => {
  const gate = await startGate();
  const headers = { ...SCRIPT, cookie: await buyPass(gate) };
  gate.now += 300;
  expect(await ask(gate, ROUTES.pass, { headers })).toMatchObject({ status: 204, pass: undefined });
  gate.now += 301;
  expect(await ask(gate, ROUTES.pass, { headers })).toMatchObject({
    status: 401,
    pass: 'postern=',
  });
});

test.each([
  [{ queueClass: 'work' }, 0.6, 0, 0],
  [{ queueClass: 'work' }, 0.4, 0, 1],
  [{ queueClass: 'work' }, 7, 5, 3],
  [{ queueClass: 'work' }, 1, 1000, 1000],
  [{ queueClass: 'work', isIntroduced: true }, 1, 0, 0],
  [{ queueClass: 'work', isIntroduced: true }, 7, 5, 10],
  [{ queueClass: 'waited' }, 0.5, 0, 1],
  [{ queueClass: 'member' }, 0.1, 5, 0],
])(
  'a pass like %j with %d tokens, when a page needs %d, is to get %d',
  async (kind, tokens, need, pay) => {
    const gate = await startGate();
    const cookie = await buyPass(gate);
    Object.assign(passBehind(gate, cookie), kind).balance.tokens = tokens;
    vi.spyOn(gate.core.policy.tariff, 'need').mockReturnValue(need);
    expect(await keep(gate, cookie)).toMatchObject({ state: kind.queueClass, pay });
  },
);
