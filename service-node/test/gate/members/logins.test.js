/** `[members]`, before an application that knows nothing of the gate. */

import { randomUUID } from 'node:crypto';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { OCCASIONS, QuestionQueue } from '#service/gate/members/question-queue.js';
import { checkTogether } from '#service/gate/settings/checks.js';
import { parseConfig } from '#service/gate/settings/sources.js';
import { startGate } from '../../support/gate.js';
import { until } from '../../support/http.js';
import { startSite } from '../../support/site.js';
import { buyPass } from '../../support/tokens.js';
import { ONION, Visitor } from '../../support/visitor.js';

const ENCODERS = { identity: String, gzip: gzipSync, br: brotliCompressSync, novel: btoa };
const POST = { method: 'POST' };
const membersOf = (lines) => parseConfig(`[members]\n${lines}`, '.').members;
const USUAL = 'cookie = "sid-*"\npath = "/me"\n';

/** `rotates` gives a new cookie with every response, as sites that keep the session in it do. */
async function startApp({ rotates = false } = {}) {
  const app = { sessions: new Map(), questions: [], status: 200 };
  const site = await startSite((request, response) => {
    const id = /sid-1=([\w-]+)/.exec(request.headers.cookie)?.[1];
    const user = app.sessions.get(id);
    const begin = (name) => {
      const next = randomUUID();
      app.sessions.set(next, name);
      response.setHeader('set-cookie', `sid-1=${next}; HttpOnly`);
    };
    if (request.url === '/me') {
      app.questions.push(request.headers);
      if (request.headers.host !== ONION) return response.writeHead(404).end();
      const answer = () => {
        const coding = request.headers['accept-encoding'] ?? 'identity';
        const body = JSON.stringify({ user: { id: user ?? 0 }, tag: user && `<b>${user}</b>` });
        response.writeHead(app.status, { 'content-encoding': coding, 'x-user': user ?? '' });
        response.end(ENCODERS[coding](body));
      };
      return app.hold ? app.hold(answer) : answer();
    }
    if (request.url === '/login') begin('alice');
    else if (request.url === '/enter') app.sessions.set(id, 'alice');
    else if (request.method === 'DELETE' || request.url === '/?do=logout') app.sessions.delete(id);
    else if (request.url === '/bye') response.setHeader('set-cookie', 'sid-1=; Max-Age=0');
    else if (rotates && user) begin(user);
    response.setHeader('content-type', 'text/html').end();
  });
  return Object.assign(app, site);
}

async function calmGate({ where = 'json = "user.id"', ...options } = {}) {
  const site = await startApp(options);
  const gate = await startGate({ mode: 'auto', site, members: membersOf(USUAL + where) });
  return Object.assign(gate, { counts: gate.core.members.logins.counts });
}

async function loggedIn(gate) {
  const alice = new Visitor(gate, { theme: 'dark' });
  const before = gate.counts.recognised;
  await alice.open('/login', { ...POST, headers: { 'user-agent': 'Browser' } });
  await until(() => gate.counts.recognised > before);
  return alice;
}

test.each(['json = "user.id"', 'header = "X-User"', 'text = "<b>*</b>"'])(
  'with %s, a login on a calm day is a member in the siege, and after a restart',
  async (where) => {
    const gate = await calmGate({ where });
    const alice = await loggedIn(gate);
    expect(gate.site.questions).toMatchObject([
      { host: ONION, cookie: `sid-1=${alice.jar.get('sid-1')}`, 'user-agent': 'Browser' },
    ]);
    gate.core.policy.mode = 'siege';
    expect(await alice.laneAt('/')).toBe('member');
    expect(await new Visitor(gate, { 'sid-1': 'forged' }).laneAt('/')).toBe('token-needed');

    await gate.stop();
    const { data, site, core } = gate;
    alice.gate = await startGate({ data, site, members: core.settings.members });
    expect(await alice.laneAt('/')).toBe('member');
  },
);

test('a cookie that changes with every response stays a member, and is asked about once a minute', async () => {
  const gate = await calmGate({ rotates: true });
  const alice = await loggedIn(gate);
  gate.core.policy.mode = 'siege';
  for (let page = 0; page < 20; page++) expect(await alice.laneAt('/')).toBe('member');
  gate.now += 60;
  await alice.open('/');
  await until(() => gate.counts.recognised === 2);
  expect(await alice.laneAt('/')).toBe('member');
  expect(gate.site.questions).toHaveLength(2);
});

test.each([
  ['gzip', ['gzip']],
  ['br', ['br']],
  ['novel', ['novel', 'identity']],
])('for a browser that takes %s, the site is asked for %j', async (coding, asked) => {
  const gate = await calmGate();
  gate.site.sessions.set('old', 'alice');
  const alice = new Visitor(gate, { 'sid-1': 'old' });
  const options = { headers: { 'accept-encoding': coding } };
  await alice.open('/', options);
  await until(() => gate.counts.recognised + gate.log.length > 0);
  await until(async () => (await alice.laneAt('/', options)) === 'member');
  const codings = gate.site.questions.map((it) => it['accept-encoding']);
  expect([...new Set(codings)]).toEqual(asked);
});

test('a login that keeps the cookie of a guest is noticed', async () => {
  const gate = await calmGate();
  const alice = new Visitor(gate, { 'sid-1': 'guest' });
  await alice.open('/');
  await until(() => gate.site.questions.length === 1);
  await alice.open('/enter', POST);
  await until(() => gate.counts.recognised === 1);
  expect(await alice.laneAt('/')).toBe('member');
});

test.each([
  ['/bye', {}],
  ['/?do=logout', POST],
])('a logout at %s ends it at once', async (path, options) => {
  const gate = await calmGate();
  const alice = await loggedIn(gate);
  await alice.open('/');
  const late = new Visitor(gate, Object.fromEntries(alice.jar));
  await alice.open(path, options);
  expect(alice.jar.has('postern-member')).toBe(false);
  gate.core.policy.mode = 'siege';
  expect([await alice.laneAt('/'), await late.laneAt('/')]).toEqual(Array(2).fill('token-needed'));
});

test("a member's files on a subdomain are served, and a page without the login takes the voucher away", async () => {
  const gate = await calmGate();
  const alice = await loggedIn(gate);
  await alice.open('/');
  const bare = new Visitor(gate, { 'postern-member': alice.jar.get('postern-member') });
  const file = {
    'sec-fetch-mode': 'no-cors',
    'sec-fetch-site': 'same-site',
    host: `static.${ONION}`,
  };
  for (const path of ['/a.css', '/b.css'])
    expect(await bare.laneAt(path, { headers: file })).toBe('member');
  expect(await bare.laneAt('/')).toBe('unverified');
  expect(bare.cookie).toBe('');
  expect(await alice.laneAt('/')).toBe('member');
});

test('a session that the site ends without a word is over once it has been asked about', async () => {
  const gate = await calmGate();
  const alice = await loggedIn(gate);
  gate.core.policy.mode = 'siege';
  await alice.open('/');
  await alice.open('/session', { method: 'DELETE' });
  await until(async () => (await alice.laneAt('/')) === 'token-needed');
  expect(gate.site.questions).toHaveLength(2);
});

test('neither a search for the word nor a subdomain that knows no logins ends a membership', async () => {
  const gate = await calmGate();
  const alice = await loggedIn(gate);
  gate.core.policy.mode = 'siege';
  gate.now += 60;
  for (const options of [POST, {}]) {
    await alice.open('/upload', { ...options, headers: { host: `media.${ONION}` } });
  }
  expect(await alice.laneAt('/?q=logout')).toBe('member');
  expect(await alice.laneAt('/')).toBe('member');
  await until(() => gate.counts.recognised > 1);
  expect(new Set(gate.site.questions.map(({ host }) => host))).toEqual(new Set([ONION]));
});

test('a closed account that keeps to a subdomain gets no new voucher, and is gone after a rotation', async () => {
  const gate = await calmGate();
  const alice = await loggedIn(gate);
  gate.site.sessions.clear();
  gate.core.policy.mode = 'siege';
  const elsewhere = { headers: { host: `media.${ONION}` } };
  expect(await alice.laneAt('/', elsewhere)).toBe('member');
  expect(alice.jar.has('postern-member')).toBe(false);
  await gate.core.issuer.keys.rotate('member');
  expect(await alice.laneAt('/', elsewhere)).toBe('token-needed');
});

test('an answer that is overtaken by the logout is dropped', async () => {
  const gate = await calmGate();
  const alice = await loggedIn(gate);
  const answer = new Promise((resolve) => {
    gate.site.hold = resolve;
  });
  await alice.open('/save', POST);
  const send = await answer;
  gate.site.hold = undefined;
  await alice.open('/?do=logout', POST);
  send();
  await until(() => gate.site.questions.length === 3);
  expect(gate.counts.recognised).toBe(1);
});

test('a site that fails to answer takes no membership away, and the log says so', async () => {
  const gate = await calmGate();
  const alice = await loggedIn(gate);
  Object.assign(gate.site, { status: 503 }).sessions.clear();
  gate.now += 60;
  await alice.open('/');
  await until(() => gate.log.length > 0);
  expect(gate.log).toEqual([expect.stringMatching(/\[members\]: status 503$/)]);
  expect(await alice.laneAt('/')).toBe('member');
});

test('a login goes ahead of hundreds of forged cookies', async () => {
  const gate = await calmGate();
  for (let at = 0; at < 300; at++) await new Visitor(gate, { 'sid-1': `forged${at}` }).open('/');
  const before = gate.site.questions.length;
  await loggedIn(gate);
  const forged = gate.site.questions.slice(before).findIndex((it) => !/forged/.test(it.cookie));
  // More than one only if the login itself took over half a second.
  expect(forged).toBeLessThan(10);
});

test('in a siege, the site is asked only about those who have paid to get in', async () => {
  const gate = await calmGate();
  gate.core.settings.rules = [{ path: '/feed', token: 'exempt' }];
  gate.core.policy.mode = 'siege';
  gate.site.sessions.set('old', 'alice');
  const [forger, alice] = ['forged', 'old'].map((id) => new Visitor(gate, { 'sid-1': id }));
  for (const path of ['/', '/feed']) await forger.open(path, POST);
  expect(gate.counts.asked).toBe(0);
  alice.jar.set(...(await buyPass(gate, ONION)).split('='));
  expect(await alice.laneAt('/')).toBe('work');
  await until(() => gate.counts.recognised === 1);
  expect(await alice.laneAt('/')).toBe('member');
});

describe('the queue of questions', () => {
  afterEach(() => vi.useRealTimers());

  test.each([
    [0, 121],
    [1000, 13],
  ])('with answers of %i ms, asks %i a minute whatever comes', async (ms, expected) => {
    vi.useFakeTimers();
    const queue = new QuestionQueue(Date.now);
    const ask = vi.fn(() => ms && new Promise((resolve) => setTimeout(resolve, ms)));
    for (let second = 0; second < 60; second++) {
      for (let at = 0; at < 500; at++) queue.add({}, { occasion: OCCASIONS[at % 4], ask });
      await vi.advanceTimersByTimeAsync(1000);
    }
    expect(ask).toHaveBeenCalledTimes(expected);
  });

  test("asks a flow's latest question, unless that is for another origin", async () => {
    vi.useFakeTimers();
    const [queue, flow, asked] = [new QuestionQueue(Date.now), {}, []];
    const question = (name, occasion, origin) => ({
      occasion,
      origin,
      ask: () => asked.push(name),
    });
    queue.add({}, question('first', 'visit', 1n));
    queue.add(flow, question('login', 'login', 1n));
    queue.add(flow, question('page', 'visit', 1n));
    queue.add(flow, question('file', 'visit', 2n));
    await vi.advanceTimersByTimeAsync(2000);
    expect(asked).toEqual(['first', 'page']);
  });

  test('gives one flow a dozen a minute, and every occasion its turn in a flood of another', async () => {
    vi.useFakeTimers();
    const [queue, flow, ask] = [new QuestionQueue(Date.now), {}, vi.fn()];
    for (let tick = 0; tick < 236; tick++) {
      queue.add(flow, { occasion: 'login', ask });
      await vi.advanceTimersByTimeAsync(250);
    }
    expect(ask).toHaveBeenCalledTimes(11);

    const others = OCCASIONS.slice(0, 3).map((occasion) => ({ occasion, ask: vi.fn() }));
    for (const question of others) queue.add({}, question);
    for (let at = 0; at < 1000; at++) queue.add({}, { occasion: 'login', ask });
    await vi.advanceTimersByTimeAsync(2000);
    for (const question of others) expect(question.ask).toHaveBeenCalledOnce();
  });
});

test.each([
  ['path = "/me"\njson = "a"', /line 1: \[members\] needs the name of the login's cookie/],
  [USUAL, /exactly one of header, json and text/],
  [`${USUAL}json = "a"\nheader = "b"`, /exactly one of/],
  [`${USUAL}text = "<b>*"`, /line 4: text is invalid.*one \*/],
  ['cookie = "sid=1"', /line 2: cookie is invalid.*no value/],
  ['path = "http://site.test/me"', /begins with \//],
  [`${USUAL}jsn = "a"`, /Did you mean "json"/],
  [`${USUAL}mode = "siege"`, /line 4: mode must come before \[members\]/],
])('%j is refused with its cause', (lines, cause) => {
  expect(() => membersOf(lines)).toThrow(cause);
});

test('[members] is one table, and needs a site to ask', () => {
  expect(() => parseConfig('[[members]]\npath = "/"', '.')).toThrow(/single brackets/);
  const given = { check: true, listen: {}, data: '.', members: membersOf(`${USUAL}json = "a"`) };
  expect(() => checkTogether(given)).toThrow(/cannot be used with --check/);
});
