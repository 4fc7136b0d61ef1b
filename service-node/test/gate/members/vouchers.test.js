/** A grant on a calm day makes a member in a siege, until logout. */

import { expect, test } from 'vitest';
import { startGate } from '../../support/gate.js';
import { startSite } from '../../support/site.js';
import { altered, buyPass } from '../../support/tokens.js';
import { ONION, Visitor } from '../../support/visitor.js';

const DAY = 86_400;
const VOUCHER = 'postern-member';

/** Grants on every page to whoever has a session. At other paths it sends the headers in `X-Answer`. */
async function memberSite() {
  const sessions = new Set(['alice', 'bob']);
  const site = await startSite((request, response) => {
    const name = /session=(\w+)/.exec(request.headers.cookie)?.[1];
    const { status = 200, ...headers } = JSON.parse(request.headers['x-answer'] ?? '{}');
    const isPage = /^\/(page)?$/.test(request.url);
    if (isPage && sessions.has(name)) headers['postern-grant'] = `10; subject="${name}"`;
    response.writeHead(status, { 'content-type': 'text/html', ...headers }).end();
  });
  return { ...site, sessions };
}

/** Alice has seen one page on a calm day, and then the siege begins. */
async function besieged(options) {
  const gate = await startGate({ mode: 'auto', site: await memberSite(), ...options });
  const alice = new Visitor(gate, { session: 'alice', theme: 'dark' });
  const calm = await alice.open('/');
  gate.core.policy.mode = 'siege';
  return { gate, alice, calm };
}

const answering = (headers, method) => ({
  method,
  headers: { 'x-answer': JSON.stringify(headers) },
});

test('a member stays one for days, across a restart, and the site never sees the cookie', async () => {
  const { gate, alice, calm } = await besieged();
  expect(calm.headers['set-cookie']).toEqual([
    expect.stringMatching(`^${VOUCHER}=[\\w-]+; Path=/; HttpOnly; SameSite=Lax; Domain=${ONION}$`),
  ]);
  await gate.stop();
  alice.gate = await startGate({ data: gate.data, site: gate.site, now: gate.now + 6 * DAY });
  const old = new Visitor(alice.gate, Object.fromEntries(alice.jar));
  expect([await alice.laneAt('/static'), await alice.laneAt('/')]).toEqual(['member', 'member']);
  expect(gate.site.seen.map(({ headers }) => headers.cookie)).toEqual(
    Array(3).fill('session=alice; theme=dark'),
  );

  alice.gate.now += DAY;
  expect([await old.laneAt('/'), await alice.laneAt('/')]).toEqual(['token-needed', 'member']);
});

test('a stranger gets no cookie, and a member gets one once', async () => {
  const { gate, alice } = await besieged();
  expect((await alice.open('/page')).headers['set-cookie']).toBeUndefined();
  gate.core.policy.mode = 'auto';
  expect((await new Visitor(gate).open('/')).headers['set-cookie']).toBeUndefined();
});

test.each([
  [
    'removes its cookie',
    '/bye',
    answering({
      'set-cookie': ['a=b; Expires=Fri, 01 Jan 2100 00:00:00 GMT', 'session=; Max-Age=0'],
    }),
  ],
  [
    'lets its cookie expire',
    '/bye',
    answering({ 'set-cookie': 'session=deleted; expires=Thu, 01-Jan-1970 00:00:01 GMT' }),
  ],
  ['clears all cookies', '/bye', answering({ 'clear-site-data': '"cache", "cookies"' })],
  ['says so', '/bye', answering({ 'postern-grant': '0' })],
  [
    'only forgets the session, at a path that says so',
    '/users/sign_out',
    answering({ status: 302 }, 'POST'),
  ],
  ['only forgets the session, and then shows a page', '/', {}],
])('membership ends when the site %s', async (_name, path, options) => {
  const { gate, alice } = await besieged();
  const late = new Visitor(gate, Object.fromEntries(alice.jar));
  gate.site.sessions.clear();
  expect(await alice.laneAt(path, options)).toBe('member');
  expect(alice.jar.has(VOUCHER)).toBe(false);
  expect([await alice.laneAt('/'), await late.laneAt('/')]).toEqual(Array(2).fill('token-needed'));
  expect(gate.log).toEqual([]);
});

test.each([
  ['a static page', '/about', {}],
  ['a form at an address that only looks like logout', '/blog-off-topic', { method: 'POST' }],
  ['an icon', '/icons/logout.svg', answering({ 'content-type': 'image/svg+xml' })],
  [
    'a new session cookie',
    '/api',
    answering({ 'set-cookie': 'theme=light; Max-Age=9; Expires=Thu, 01 Jan 1970 00:00:00 GMT' }),
  ],
])('membership outlasts %s', async (_name, path, options) => {
  const { alice } = await besieged();
  await alice.open(path, options);
  alice.jar.set('theme', 'light');
  expect(await alice.laneAt('/static')).toBe('member');
});

test('membership outlasts the removal of a cookie that came after the login', async () => {
  const { alice } = await besieged();
  alice.jar.set('draft', '1');
  await alice.open('/save', answering({ status: 303, 'set-cookie': 'draft=; Max-Age=0' }, 'POST'));
  expect(await alice.laneAt('/static')).toBe('member');
});

test.each([
  ['/Special:UserLogout', { status: 302 }],
  ['/bye', { 'clear-site-data': '"cookies"' }],
])('a logout at %s wins over a grant that was added before it', async (path, headers) => {
  const { alice } = await besieged();
  const grant = { 'postern-grant': '10; subject="alice"' };
  await alice.open(path, answering({ ...headers, ...grant }, 'POST'));
  expect([alice.jar.has(VOUCHER), await alice.laneAt('/static')]).toEqual([false, 'token-needed']);
});

test("a grant that comes with the removal of a CAPTCHA's cookie makes a member", async () => {
  const { gate } = await besieged();
  const guest = new Visitor(gate, { captcha: '1' });
  gate.core.policy.mode = 'auto';
  const headers = { 'postern-grant': '1; subject="solved"', 'set-cookie': 'captcha=; Max-Age=0' };
  await guest.open('/solve', answering(headers, 'POST'));
  gate.core.policy.mode = 'siege';
  expect(await guest.laneAt('/static')).toBe('member');
});

test("a voucher is void without the site's cookies, when altered, and under another name", async () => {
  const { gate, alice } = await besieged();
  const value = alice.jar.get(VOUCHER);
  const laneWith = (cookies, headers) => new Visitor(gate, cookies).laneAt('/', { headers });
  const session = 'alice';
  expect(await laneWith({ session, [VOUCHER]: value }, { host: `www.${ONION}` })).toBe('member');
  expect(await laneWith({ [VOUCHER]: value })).toBe('token-needed');
  expect(await laneWith({ session, [VOUCHER]: value }, { host: 'site.test' })).toBe('token-needed');
  for (let at = 0; at < 66; at++) {
    expect(await laneWith({ session, [VOUCHER]: altered(value, at) })).toBe('token-needed');
  }
});

test("requests that the site's cookie does not cover end nothing, and a page's files are a member's", async () => {
  const { gate, alice } = await besieged();
  const bare = new Visitor(gate, { [VOUCHER]: alice.jar.get(VOUCHER) });
  const file = {
    'sec-fetch-mode': 'no-cors',
    'sec-fetch-site': 'same-site',
    host: `static.${ONION}`,
  };
  expect(await bare.laneAt('/a.css', { headers: file })).toBe('member');
  gate.core.policy.mode = 'auto';
  await bare.open('/', { headers: { 'sec-fetch-site': 'cross-site' } });
  gate.core.policy.mode = 'siege';
  expect(await alice.laneAt('/static')).toBe('member');
});

test("two of one member's vouchers have nothing in common that could link two names", async () => {
  const gate = await startGate({ mode: 'auto', site: await memberSite() });
  const values = [];
  for (const host of [ONION, 'site.test']) {
    const alice = new Visitor(gate, { session: 'alice' });
    await alice.open('/', { headers: { host } });
    values.push(Buffer.from(alice.jar.get(VOUCHER), 'base64url').subarray(16));
  }
  expect(values[0].filter((byte, at) => byte === values[1][at]).length).toBeLessThan(6);
});

test('rotating the member key voids all vouchers', async () => {
  const { gate, alice } = await besieged();
  await gate.core.issuer.keys.rotate('work');
  expect(await alice.laneAt('/static')).toBe('member');
  await gate.core.issuer.keys.rotate('member');
  expect(await alice.laneAt('/static')).toBe('token-needed');
});

test("a member's devices share one allowance, which comes back with time and is not another's", async () => {
  const { gate, alice } = await besieged({ passRequests: 2 });
  gate.core.policy.mode = 'auto';
  const [phone, bob] = ['alice', 'bob'].map((session) => new Visitor(gate, { session }));
  for (const visitor of [phone, bob]) await visitor.open('/');
  gate.core.policy.mode = 'siege';
  const lanes = [];
  for (let turn = 0; turn < 9; turn++) lanes.push(await [alice, phone][turn % 2].laneAt('/static'));
  expect(lanes).toEqual([...Array(8).fill('member'), 'pass-used-up']);
  expect(await bob.laneAt('/static')).toBe('member');

  phone.jar.set(...(await buyPass(gate, ONION)).split('='));
  expect(await phone.laneAt('/static')).toBe('work');
  gate.now += 30;
  expect(await alice.laneAt('/static')).toBe('member');
});

test('at logout, a pass that was bought in the siege goes back to its own lane', async () => {
  const gate = await startGate({ site: await memberSite() });
  const alice = new Visitor(gate, { session: 'alice' });
  alice.jar.set(...(await buyPass(gate, ONION)).split('='));
  expect([await alice.laneAt('/'), await alice.laneAt('/')]).toEqual(['work', 'member']);
  await alice.open('/bye', answering({ 'set-cookie': 'session=; Max-Age=0' }));
  expect(await alice.laneAt('/')).toBe('work');
});
