import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { Postern } from '#sdk/index.js';
import { SavedResponses } from '#service/gate/embedding/saved-responses.js';
import { ask, CLIENT, NAVIGATION, SCRIPT, until } from '../../support/http.js';
import { lacks } from '../../support/programs.js';
import { GREETING } from '../../support/site.js';
import { altered, bearing, buyPass, mintTokens, spend } from '../../support/tokens.js';
import { startCheck, startNginx } from './front.js';

function about(gate, uri, headers) {
  return {
    'x-forwarded-method': 'GET',
    'x-forwarded-uri': uri,
    'x-forwarded-host': gate.host,
    ...headers,
  };
}
const check = (gate, uri, headers) => ask(gate, '/check', { headers: about(gate, uri, headers) });

test('a check gets 204, 401 or 403, and 204 only if the site may have the request', async () => {
  const gate = await startCheck({ rules: [{ path: '/feed', token: 'exempt' }] });
  const cases = [
    [204, '/feed'],
    [401, '/', NAVIGATION],
    [401, '/', SCRIPT],
    [403, '/'],
    [403, '/.well-known/postern/work'],
    [403, '/.well-known/postern/issue', { 'x-forwarded-method': 'POST' }],
    [403, 'http://elsewhere/feed'],
    [403, ['/feed', '/']],
    [403, '/feed', { 'x-forwarded-host': 'two words' }],
  ];
  for (const [status, uri, headers] of cases) {
    expect(await check(gate, uri, headers), uri).toMatchObject({ status, text: '' });
  }
  expect((await ask(gate, '/check')).status).toBe(403);
  expect(gate.log.at(-1)).toContain('X-Forwarded-Uri');
});

test('forwarded headers count nowhere else, and no other path spends a token', async () => {
  const gate = await startCheck();
  const [token] = await mintTokens(gate);
  const headers = about(gate, '/', bearing(token));
  expect((await ask(gate, '/', { headers })).code).toBe('not-found');
  const elsewhere = { ...headers, host: 'other.test' };
  const bought = await ask(gate, '/.well-known/postern/pass', {
    method: 'POST',
    headers: elsewhere,
  });
  expect(bought.code).toBe('token-other-site');
  expect((await ask(gate, '/check', { headers: elsewhere })).status).toBe(204);
});

test('checks are held to the rate, and more than that engages the gate', async () => {
  const gate = await startCheck({ mode: 'auto', maxRate: 5 });
  const cookie = await buyPass(gate);
  const began = performance.now();
  const replies = await Promise.all(Array.from({ length: 60 }, () => check(gate, '/', CLIENT)));
  const allowed = replies.filter(({ status }) => status === 204).length;
  expect(allowed).toBeGreaterThan(0);
  expect(allowed).toBeLessThanOrEqual(2 + (5 * (performance.now() - began)) / 1000);
  expect(replies.filter(({ status }) => status === 401)).toHaveLength(60 - allowed);
  expect(gate.core.policy.isEngaged).toBe(true);
  expect((await check(gate, '/', { cookie })).status).toBe(204);

  gate.core.reconfigure({ maxRate: 300 });
  expect(gate.core.policy.lanes.site.room.limit(performance.now())).toBe(30);
});

test('answers are given once, and those that nobody fetches do not pile up', () => {
  const answers = new SavedResponses();
  const names = Array.from({ length: 4097 }, (_, status) => answers.keep({ status }));
  expect([0, 1, 1].map((at) => answers.take(names[at])?.status)).toEqual([undefined, 1, undefined]);
});

describe.skipIf(lacks('nginx'))('behind nginx, with the example file', () => {
  test('each kind of client is refused in its own way, at the URL that it asked for', async () => {
    const front = await startNginx();
    const page = await ask(front, '/a//b;c?d', { headers: NAVIGATION });
    expect(page).toMatchObject({ status: 401, code: 'token-needed' });
    expect(page.text).toContain('data-kind="page"');
    expect(page.headers['cache-control']).toBe('no-store');
    expect(page.rawHeaders.filter((it) => /^www-authenticate$/i.test(it))).toHaveLength(1);
    expect((await ask(front, /data-script="(\/[^"]+\.js)"/.exec(page.text)[1])).status).toBe(200);

    const body = Buffer.alloc(300_000);
    const form = await ask(front, '/post', { method: 'POST', headers: NAVIGATION, body });
    expect(form.status).toBe(401);
    expect(form.text).toContain('data-kind="form"');
    expect(form.headers.location).toBeUndefined();

    const script = await ask(front, '/', { headers: SCRIPT });
    expect(script.status).toBe(401);
    expect(script.headers['www-authenticate']).toMatch(/^PrivateToken /);
    const git = await ask(front, '/repo.git/info/refs');
    expect(git).toMatchObject({ status: 503, headers: { 'retry-after': '30' } });
    expect(front.site.seen).toEqual([]);
  });

  test('a token buys a pass, a POST arrives whole, and the site sees neither', async () => {
    const front = await startNginx({}, async (request, response) => {
      const body = await text(request);
      response.writeHead(200, { 'set-cookie': 'own=1', 'postern-grant': '1; subject="a"' });
      response.end(`${request.method} ${request.url} ${body}`);
    });
    const [first, second] = await mintTokens(front, 2);
    const post = { method: 'POST', headers: bearing(first), body: 'my text' };
    const reply = await ask(front, '/a//b;c?d', post);
    expect(reply.text).toBe('POST /a//b;c?d my text');
    expect(reply.headers['set-cookie']).toContain('own=1');
    expect(reply.headers['cache-control']).toBe('private');
    expect(reply.headers['postern-grant']).toBeUndefined();
    expect((await ask(front, '/', post)).code).toBe('token-spent');

    const long = `b=${'x'.repeat(6000)}`;
    await ask(front, '/', { headers: { cookie: `a=1; ${reply.pass}; ${long}` } });
    await ask(front, '/', { headers: { cookie: reply.pass } });
    await ask(front, '/', { headers: { 'postern-token': second, authorization: 'Basic YTpi' } });
    const seen = front.site.seen.map(({ headers }) => [headers.cookie, headers.authorization]);
    expect(seen).toEqual([
      [undefined, undefined],
      [`a=1; ${long}`, undefined],
      [undefined, undefined],
      [undefined, 'Basic YTpi'],
    ]);
    expect(front.site.seen.flatMap(({ rawHeaders }) => rawHeaders).join()).not.toMatch(/postern/i);

    new WebSocketServer({ server: front.site.server }).on('connection', (it) => it.close(4000));
    const socket = new WebSocket(`ws://${front.host}`, { headers: { cookie: reply.pass } });
    expect((await once(socket, 'close'))[0]).toBe(4000);
    const fetched = await new Postern({ origin: front.origin }).fetch('/sdk');
    expect(await fetched.text()).toBe('GET /sdk ');
  });

  test('rules see the real method and path, whatever the visitor claims', async () => {
    const front = await startNginx({
      rules: [{ path: '/feed', methods: ['GET'], token: 'exempt' }],
    });
    const headers = about(front, '/feed');
    expect((await ask(front, '/feed?new')).text).toBe(GREETING);
    expect((await ask(front, '/feed', { method: 'POST', headers })).status).toBe(503);
    const paths = [
      '/',
      '/check',
      '/check/answer',
      '/.postern/check',
      '/.postern/answer',
      '/x/../feed',
      '/.well-known/postern/../../check',
      '/check/../.well-known/postern/work',
    ];
    for (const path of paths) {
      expect([404, 503], path).toContain((await ask(front, path, { headers })).status);
    }
    expect(front.site.seen).toHaveLength(1);
  });

  test('a calm day sets no cookie, and a gate that is down lets nothing through', async () => {
    const front = await startNginx({ mode: 'auto' });
    const { status, headers } = await ask(front, '/', { headers: NAVIGATION });
    expect([status, headers['set-cookie']]).toEqual([200, undefined]);
    expect(headers['www-authenticate']).toMatch(/^PrivateToken /);
    await front.gate.stop();
    expect((await ask(front)).status).toBeGreaterThanOrEqual(500);
    expect(front.site.seen).toHaveLength(1);
  });

  test("one visitor's bad tokens do not cost nginx its connection", async () => {
    const front = await startNginx();
    const [spent, good] = await mintTokens(front, 2);
    await spend(front, spent);
    await until(() => front.gate.core.policy.lanes.site.books.counted.size === 0);
    for (const path of ['/', '/.well-known/postern/pass']) {
      const send = (token) => ask(front, path, { method: 'POST', headers: bearing(token) });
      for (let count = 0; count < 20; count++) expect((await send(spent)).code).toBe('token-spent');
      expect((await send(altered(good, -1))).code).toBe('token-forged');
    }
    expect((await spend(front, good)).status).toBe(200);
    expect(front.gate.sockets.size).toBe(1);
  });
});
