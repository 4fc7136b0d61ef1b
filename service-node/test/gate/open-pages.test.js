/** What cannot answer a challenge is not given one, and a page that has begun is finished. */

import { expect, test } from 'vitest';
import { onCircuit } from '../support/circuits.js';
import { ask, CLIENT, dial, head, NAVIGATION, requestTo, SCRIPT, until } from '../support/http.js';
import { greet, startSite } from '../support/site.js';
import { startTimedGate } from '../support/stopwatch.js';
import { bearing, buyPass, mintTokens } from '../support/tokens.js';
import { ONION } from '../support/visitor.js';
import { waitedPass } from '../support/waiting.js';

const IMAGE = { 'sec-fetch-mode': 'no-cors', 'sec-fetch-dest': 'image', accept: 'image/*' };
const UPGRADE = ['Connection: Upgrade', 'Upgrade: websocket'];

const visit = (gate, cookie) => ask(gate, '/', { headers: { ...NAVIGATION, cookie } });

/** Asks for all at once, as over HTTP/2, and resolves to how many arrived. */
async function loadThumbnails(gate, cookie) {
  const load = (_, at) => ask(gate, `/thumbs/${at}.png`, { headers: { ...IMAGE, cookie } });
  const replies = await Promise.all(Array.from({ length: 200 }, load));
  return replies.filter(({ status }) => status === 200).length;
}

test('200 quick thumbnails cost a pass from the waiting line as much as two pages', async () => {
  const gate = await startTimedGate();
  const cookie = await waitedPass(gate);
  expect((await visit(gate, cookie)).status).toBe(200);
  expect(await loadThumbnails(gate, cookie)).toBe(200);
  let pages = 0;
  while (pages < 200 && (await visit(gate, cookie)).status === 200) pages += 1;
  expect(pages).toBe(150 - 1 - 2);
});

test.each([
  ['bought', buyPass],
  ['waited for', waitedPass],
])('a page that uses up a pass that was %s gets its 200 thumbnails', async (_name, obtain) => {
  const gate = await startTimedGate({ passRequests: 1 });
  const cookie = await obtain(gate);
  expect((await visit(gate, cookie)).status).toBe(200);
  expect(await loadThumbnails(gate, cookie)).toBe(200);
  expect(await visit(gate, cookie)).toMatchObject({ status: 401, code: 'pass-used-up' });

  // Only what an open page asks for is served, and only until the pass expires.
  expect((await ask(gate, '/', { headers: { cookie } })).code).toBe('pass-used-up');
  expect((await ask(gate, '/a.png', { headers: IMAGE })).code).toBe('token-needed');
  gate.now += 600;
  expect((await ask(gate, '/a.png', { headers: { ...IMAGE, cookie } })).code).toBe('pass-expired');
  expect(gate.site.seen).toHaveLength(201);
});

/** Engaged in `auto`, with its one slot taken until `makeRoom()`. */
async function engagedGate() {
  let held;
  const site = await startSite((request, response) => {
    if (request.url === '/held') held = response;
    else greet(request, response);
  });
  site.server.on('upgrade', (_request, socket) => {
    socket.on('error', () => {}).write(head('HTTP/1.1 101 Switching Protocols', ...UPGRADE));
  });
  const gate = await startTimedGate({ mode: 'auto', maxInFlight: 1, site });
  await dial(gate, requestTo(gate, 'GET /held'));
  await until(() => held);
  gate.policy.noteIntroductions(10_000);
  await gate.elapse(50);
  expect(gate.policy.isEngaged).toBe(true);
  return Object.assign(gate, { makeRoom: () => held.end() });
}

const formFrom = (relation) => ({
  method: 'POST',
  headers: { ...NAVIGATION, 'sec-fetch-site': relation },
  body: 'paid=1',
});

test('in auto, a foreign form, a fetch, an image and a WebSocket queue, and the rest are challenged', async () => {
  const gate = await engagedGate();
  const queued = [formFrom('cross-site'), { headers: SCRIPT }, { headers: IMAGE }].map((it) =>
    ask(gate, '/', it),
  );
  const handshake = requestTo(gate, 'GET /', ...UPGRADE, 'Sec-Fetch-Mode: websocket');
  const socket = await dial(gate, handshake);
  await until(() => gate.lanes.waitingIn('unverified') === 4);
  for (const able of [{ headers: NAVIGATION }, formFrom('same-origin'), { headers: CLIENT }]) {
    expect(await ask(gate, '/', able)).toMatchObject({ status: 401, code: 'token-needed' });
  }

  gate.makeRoom();
  expect(await socket.read()).toMatch(/^HTTP\/1.1 101 .*Postern-Need: 1\r/s);
  // The WebSocket has the one slot until a probe confirms it.
  await gate.elapse(500);
  const hint = { 'postern-need': '1', 'www-authenticate': expect.stringMatching(/^PrivateToken /) };
  expect(await Promise.all(queued)).toMatchObject(
    Array(3).fill({ status: 200, headers: hint, pass: undefined }),
  );
});

test('a fetch that has queued in vain gets the challenge, and git is told to come back', async () => {
  const gate = await engagedGate();
  const replies = Promise.all([ask(gate, '/', { headers: SCRIPT }), ask(gate)]);
  await until(() => gate.lanes.waitingIn('unverified') === 2);
  gate.time.now += 30_000;
  gate.policy.noteIntroductions(1e12);
  await gate.elapse(50);
  expect(await replies).toMatchObject([
    { status: 401, code: 'token-needed' },
    { status: 503, code: 'site-busy' },
  ]);
});

const OWN = { ...SCRIPT, 'sec-fetch-site': 'same-origin' };
const save = (gate, headers) => ask(gate, '/save', { method: 'POST', headers, body: 'edit' });

test("a browser keeps a lapsed pass for two hours, which saves an open page's edit and opens no page", async () => {
  const gate = await startTimedGate();
  const [token] = await mintTokens(gate);
  const headers = { ...NAVIGATION, 'sec-fetch-site': 'none', ...bearing(token) };
  const { pass: cookie, headers: answer } = await ask(gate, '/', { headers });
  expect(answer['set-cookie'][0]).toContain('; Max-Age=7800;');

  gate.now += 600 + 7199;
  expect(await save(gate, { ...OWN, cookie })).toMatchObject({ status: 200, pass: undefined });
  const insecure = { origin: gate.origin, cookie };
  expect((await save(gate, insecure)).status).toBe(200);
  expect(gate.lanes.counts.unverified.admitted).toBe(2);
  expect((await visit(gate, cookie)).code).toBe('pass-expired');
  const foreign = { ...SCRIPT, 'sec-fetch-site': 'cross-site', cookie };
  expect((await save(gate, foreign)).code).toBe('pass-expired');
  expect((await save(gate, { ...OWN, cookie: `${cookie.slice(0, -4)}AAAA` })).code).toBe(
    'pass-invalid',
  );

  gate.now += 1;
  const refused = await save(gate, { ...OWN, cookie });
  expect(refused).toMatchObject({ status: 401, code: 'pass-expired' });
  expect(refused.text).toMatch(/Nothing was saved.*open the site in a new tab/);
  expect(gate.site.seen).toHaveLength(3);
});

test('a page from a calm day goes on for two hours of siege mode, except where a rule wants a token', async () => {
  const rules = [{ path: '/search', token: 'required' }];
  const gate = await startTimedGate({ mode: 'auto', rules });
  await gate.elapse(50);
  gate.policy.mode = 'siege';
  await gate.elapse(50);
  expect((await save(gate, OWN)).status).toBe(200);
  expect((await ask(gate, '/search', { headers: OWN })).status).toBe(401);
  expect((await save(gate, SCRIPT)).status).toBe(401);
  expect((await visit(gate, '')).status).toBe(401);
  gate.time.now += 7_200_000;
  await gate.elapse(50);
  expect((await save(gate, OWN)).status).toBe(401);
});

test('a gate that began in siege mode has no such pages, and says what to do in its status line', async () => {
  const gate = await startTimedGate();
  await gate.elapse(50);
  const lines = ['Sec-Fetch-Mode: cors', 'Sec-Fetch-Site: same-origin'];
  const wire = await dial(gate, requestTo(gate, 'PUT /note', ...lines));
  expect(await wire.read('\r\n')).toMatch(/^HTTP\/1.1 401 .*Keep this tab open/);
  expect((await ask(gate)).text).toContain('for an access key');
  expect((await ask(gate, '/', { headers: CLIENT })).text).not.toMatch(/tab|key/);
});

test("a font, which is asked for without cookies, is served on its page's circuit alone", async () => {
  const gate = await startTimedGate({ proxyProtocol: true });
  const visitOf = { site: gate.host, request: { headers: {} } };
  gate.core.passes.mint(visitOf, 'work', 1);
  const statusOn = async (circuit, ...lines) => {
    const wire = await dial(gate, onCircuit(circuit) + requestTo(gate, 'GET /', ...lines));
    return (await wire.read()).slice(9, 12);
  };
  const font = ['Sec-Fetch-Mode: cors', 'Sec-Fetch-Dest: font', 'Sec-Fetch-Site: same-site'];
  expect(await statusOn(1, `Cookie: ${visitOf.newPass.split(';')[0]}`)).toBe('200');
  expect([await statusOn(1, ...font), await statusOn(2, ...font)]).toEqual(['200', '401']);
  expect(await statusOn(1, 'Sec-Fetch-Mode: navigate', 'Sec-Fetch-Site: same-origin')).toBe('401');
});

test.each([
  [ONION, `; Domain=${ONION}`],
  [`static.${ONION}:8080`, `; Domain=${ONION}`],
  [`${ONION}.`, ''],
  ['www.site.test', ''],
])('the pass for %s is set and removed with "%s"', async (host, domain) => {
  const gate = await startTimedGate();
  const [token] = await mintTokens(gate, 1, { site: host.includes(ONION) ? ONION : host });
  const { pass, headers } = await ask(gate, '/', { headers: { host, ...bearing(token) } });
  gate.now += 600;
  const check = await ask(gate, '/.well-known/postern/pass', { headers: { host, cookie: pass } });
  for (const [cookie] of [headers['set-cookie'], check.headers['set-cookie']]) {
    expect(cookie.split('SameSite=Lax')[1]).toBe(domain);
  }
});
