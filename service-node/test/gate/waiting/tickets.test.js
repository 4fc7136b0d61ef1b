import { expect, test } from 'vitest';
import { WAIT_ROUTE } from '#service/gate/waiting/names.js';
import { MINIMUM_WAIT_SECONDS, TICKET_SECONDS } from '#service/gate/waiting/ticket-queue.js';
import { startGate } from '../../support/gate.js';
import { ask, dial, NAVIGATION, requestTo } from '../../support/http.js';
import { buyPass } from '../../support/tokens.js';
import { askWaitingRoom, ripeTicket, TICKET, waitedPass } from '../../support/waiting.js';

const visit = (gate, cookie = '', path = '/', headers = {}) =>
  ask(gate, path, { headers: { ...NAVIGATION, cookie, ...headers } });

test('a ticket leads to a small pass, and when that runs out the wait starts again', async () => {
  const gate = await startGate();
  const { ticket, headers } = await askWaitingRoom(gate);
  expect(headers['cache-control']).toBe('no-store');
  expect(headers['set-cookie'][0]).toMatch(`Path=${WAIT_ROUTE}; HttpOnly; SameSite=Lax`);
  gate.now += MINIMUM_WAIT_SECONDS - 1;
  const early = await askWaitingRoom(gate, ticket);
  expect(early).toMatchObject({ state: 'early', pass: undefined, ticket: undefined });

  gate.now += 1;
  const { pass, headers: last } = await askWaitingRoom(gate, `postern-ticket=planted; ${ticket}`);
  expect(last['set-cookie'].filter((cookie) => cookie.includes('Max-Age=0'))).toHaveLength(2);
  while ((await visit(gate, pass)).status === 200);
  expect(gate.core.policy.lanes.counts.unverified.admitted).toBe(150);
  expect((await visit(gate, pass)).code).toBe('pass-used-up');
  expect(await askWaitingRoom(gate, pass)).toMatchObject({
    state: 'early',
    ticket: expect.any(String),
  });
});

test('a used ticket stays used over a restart', async () => {
  const [first, host] = [await startGate(), 'site.test'];
  const ticket = await ripeTicket(first, { host });
  expect((await askWaitingRoom(first, ticket, { host })).state).toBe('ready');
  await first.stop();
  const gate = await startGate({ data: first.data, now: first.now });
  const again = await askWaitingRoom(gate, ticket, { host });
  expect(again).toMatchObject({ state: 'early', pass: undefined, ticket: expect.any(String) });
});

test('a ticket that is forged, used, expired or for another site goes to the back', async () => {
  const gate = await startGate();
  const goesToTheBack = async (ticket) => {
    const reply = await askWaitingRoom(gate, ticket);
    expect(reply).toMatchObject({ state: 'early', pass: undefined, ticket: expect.any(String) });
    expect(reply.ticket).not.toBe(ticket);
  };
  const genuine = await ripeTicket(gate);
  const bytes = Buffer.from(genuine.split('=')[1], 'base64url');
  for (const at of bytes.keys()) {
    const altered = Buffer.from(bytes.with(at, bytes[at] ^ 1));
    await goesToTheBack(`postern-ticket=${altered.toString('base64url')}`);
  }
  await goesToTheBack(`${genuine}A`);
  await goesToTheBack(await ripeTicket(gate, { host: 'other.test' }));
  await goesToTheBack(
    await ripeTicket(await startGate({ now: gate.now - 60 }), { host: gate.host }),
  );

  const racing = await Promise.all([1, 2, 3].map(() => askWaitingRoom(gate, genuine)));
  expect(racing.filter(({ pass }) => pass)).toHaveLength(1);
  await goesToTheBack(genuine);

  const { ticket: expired } = await askWaitingRoom(gate);
  gate.now += TICKET_SECONDS;
  await goesToTheBack(expired);
  expect(gate.core.passes.size).toBeLessThanOrEqual(1);
});

test('a circuit gets one ticket at a time, which is good on another', async () => {
  const gate = await startGate({ proxyProtocol: true });
  const on = async (circuit, cookie = '') => {
    const line = `PROXY TCP6 fc00:dead:beef:4dad::0:${circuit} ::1 ${circuit} 80\r\n`;
    const request = requestTo(gate, `GET ${WAIT_ROUTE}`, `Cookie: ${cookie}`);
    return (await dial(gate, line + request)).read();
  };
  const ticketOn = async (circuit) => TICKET.exec(await on(circuit))[0];
  const [first, again, other] = [await ticketOn(1), await ticketOn(1), await ticketOn(2)];
  expect(again).toBe(first);
  expect(other).not.toBe(first);

  gate.now += MINIMUM_WAIT_SECONDS;
  expect(await on(3, first)).toMatch('postern-wait: ready');
  expect(await on(3, other)).toMatch('postern-wait: queued');
  expect(await on(4, other)).toMatch('postern-wait: ready');
  expect(await ticketOn(1)).not.toBe(first);
});

test('a ticket outlives a restart', async () => {
  const gate = await startGate();
  const ticket = await ripeTicket(gate, { host: 'site.test' });
  await gate.stop();
  const restarted = await startGate({ data: gate.data, now: gate.now });
  expect((await askWaitingRoom(restarted, ticket, { host: 'site.test' })).pass).toBeDefined();
});

test('a good pass is not replaced, and a full table uses up no ticket', async () => {
  const gate = await startGate({ maxPasses: 1 });
  const [ticket, bought] = [await ripeTicket(gate), await buyPass(gate)];
  const holder = await askWaitingRoom(gate, `${ticket}; ${bought}`);
  expect(holder).toMatchObject({ state: 'ready', pass: undefined });
  expect(await askWaitingRoom(gate, ticket)).toMatchObject({ state: 'queued', ticket: undefined });
});

test('on a calm day nobody waits, except where a rule asks for a token', async () => {
  const gate = await startGate({ mode: 'auto' });
  const calm = await askWaitingRoom(gate);
  expect(calm.state).toBe('ready');
  expect(calm.headers).not.toHaveProperty('set-cookie');

  gate.core.reconfigure({ rules: [{ path: '/search', token: 'required' }] });
  const { text } = await visit(gate, '', '/search');
  expect(text).toContain('This page needs a pass');
  expect(text).not.toContain('flooded');
  expect((await visit(gate, await waitedPass(gate), '/search')).status).toBe(200);
});

test('the frame asks again by itself, until it finds that cookies are blocked', async () => {
  const gate = await startGate();
  expect((await askWaitingRoom(gate, '', { query: '?then=<b>' })).headers.refresh).toBeUndefined();
  const first = await askWaitingRoom(gate, '', { query: '?then=resend' });
  const query = first.headers.refresh.split('url=')[1];
  expect((await askWaitingRoom(gate, first.ticket, { query })).headers.refresh).toBeDefined();

  const blocked = await askWaitingRoom(gate, '', { query });
  expect(blocked.text).toContain('Cookies are blocked');
  expect(blocked.headers.refresh).toBeUndefined();
  gate.now += 600;
  expect((await askWaitingRoom(gate, '', { query })).state).toBe('early');
});

test('the page refreshes itself only where that is safe and can end', async () => {
  const gate = await startGate();
  const own = { 'sec-fetch-site': 'same-origin' };
  const refreshed = { ...own, 'cache-control': 'max-age=0', referer: `${gate.origin}/a?b` };
  for (const [method, sent, nextStep] of [
    ['GET', { 'sec-fetch-site': 'none' }, 'refresh'],
    ['GET', { 'sec-fetch-site': 'none', 'cache-control': 'max-age=0' }, 'refresh'],
    ['GET', { ...own, referer: `${gate.origin}/` }, 'refresh'],
    ['GET', { ...refreshed, cookie: 'postern-waiting=1' }, 'refresh'],
    ['GET', { ...refreshed, cookie: 'postern=stale' }, 'refresh'],
    ['GET', refreshed, 'reload'],
    ['GET', { ...own, 'cache-control': 'max-age=0' }, 'reload'],
    ['GET', { 'sec-fetch-site': 'cross-site', cookie: 'postern-waiting=1' }, 'reload'],
    ['POST', { ...own, cookie: 'postern-waiting=1' }, 'resend'],
  ]) {
    const reply = await ask(gate, '/a?b', { method, headers: { ...NAVIGATION, ...sent } });
    expect(reply.text, JSON.stringify(sent)).toContain(`${WAIT_ROUTE}?then=${nextStep}&`);
    expect(reply.text.includes('<meta http-equiv="refresh"')).toBe(nextStep === 'refresh');
    expect(reply.body.length).toBeLessThan(4000);
    expect(reply.headers).not.toHaveProperty('set-cookie');
    expect(reply.headers).not.toHaveProperty('refresh');
  }
});

test('a pass whose answer was lost is given again, and is the same pass', async () => {
  const gate = await startGate();
  const cookie = `${await ripeTicket(gate)}; postern-waiting=1`;
  const [first, second] = [await askWaitingRoom(gate, cookie), await askWaitingRoom(gate, cookie)];
  expect([second.state, second.pass]).toEqual(['ready', first.pass]);
  while ((await visit(gate, first.pass)).status === 200);
  expect(await askWaitingRoom(gate, cookie)).toMatchObject({ state: 'early', pass: undefined });
});

test('a frame asks only as often as it may', async () => {
  const gate = await startGate();
  const first = await askWaitingRoom(gate, '', { query: '?then=refresh&asks=2' });
  const query = first.headers.refresh.split('url=')[1];
  expect(first.headers['postern-wait-seconds']).toBe('10');
  expect((await askWaitingRoom(gate, first.ticket, { query })).headers.refresh).toBeUndefined();
});
