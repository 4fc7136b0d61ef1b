import { AsyncLocalStorage } from 'node:async_hooks';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import express from 'express';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { createGate } from '#service/gate/embedding/index.js';
import { checkOptions } from '#service/gate/embedding/options.js';
import { scratchFolder } from '../../support/folder.js';
import { addressOf } from '../../support/gate.js';
import { ask, dial, NAVIGATION, requestTo, SCRIPT, until } from '../../support/http.js';
import { startSite } from '../../support/site.js';
import { createTimedMiddleware } from '../../support/stopwatch.js';
import { bearing, buyPass, mintTokens } from '../../support/tokens.js';

async function newGate(options) {
  const gate = await createGate({ data: scratchFolder(), mode: 'siege', price: 0, ...options });
  onTestFinished(gate.close);
  return gate;
}

async function serving(listener) {
  const { server, url } = await startSite(listener);
  return { server, ...addressOf(url.host) };
}

/** An app with one slot, which answers nothing: `seen` has each response by its path. */
async function startNarrowApp() {
  const { middleware: gate, elapse } = await createTimedMiddleware({
    mode: 'auto',
    maxInFlight: 1,
  });
  const [seen, arrived, context] = [{}, {}, new AsyncLocalStorage()];
  const app = await serving((request, response) => {
    arrived[request.url] = request;
    context.run(request.url, gate, request, response, () => {
      seen[context.getStore()] = response;
    });
  });
  async function send(line, ...headers) {
    const wire = await dial(app, requestTo(app, line, ...headers));
    await until(() => arrived[line.split(' ')[1]]);
    return wire;
  }
  /** A round trip through the gate, after which whatever could be admitted has been. */
  const settle = () => ask(app, '/.well-known/postern/work');
  return { ...app, seen, arrived, send, settle, elapse };
}

test('in Express, it challenges, sells a pass, and hides its headers from the app', async () => {
  const [seen, cookies] = [[], ['own=1']];
  const site = express().use(await newGate(), express.urlencoded(), (request, response) => {
    seen.push(request);
    response.setHeader('Set-Cookie', cookies).set('Postern-Note', 'private').json(request.body);
  });
  const app = await serving(site);
  const page = await ask(app, '/', { headers: NAVIGATION });
  expect(page).toMatchObject({ status: 401, text: expect.stringContaining('data-kind="page"') });
  expect((await ask(app)).status).toBe(503);
  expect(seen).toEqual([]);

  const [token] = await mintTokens(app);
  const headers = { ...bearing(token), 'content-type': 'application/x-www-form-urlencoded' };
  const reply = await ask(app, '/', { method: 'POST', headers, body: 'post=hello' });
  expect(reply.text).toBe('{"post":"hello"}');
  expect(reply.headers['set-cookie']).toEqual(['own=1', expect.stringMatching(/^postern=/)]);
  expect(reply.headers['postern-note']).toBeUndefined();

  const cookie = `a=1; ${reply.pass}`;
  const next = await ask(app, '/', {
    headers: { cookie, authorization: 'Basic YTpi', postern_x: 1 },
  });
  expect(next.headers['set-cookie']).toEqual(['own=1']);
  expect(seen[1].headers).toMatchObject({ cookie: 'a=1', authorization: 'Basic YTpi' });
  const views = seen.map((it) => [it.headers, it.rawHeaders, it.headersDistinct]);
  expect(JSON.stringify(views)).not.toMatch(/postern|PrivateToken/i);
});

test('mounted under a path, and twice, it judges the whole path once', async () => {
  const gate = await newGate({
    mode: 'auto',
    rules: [{ path: '/shop/search', token: 'required' }],
  });
  const shop = express.Router().use(gate, gate, (request, response) => response.send(request.url));
  const app = await serving(express().use('/.well-known', gate).use('/shop', shop));
  const calm = await ask(app, '/shop/list');
  expect(calm.text).toBe('/list');
  expect(calm.rawHeaders.filter((it) => it.startsWith('PrivateToken '))).toHaveLength(1);
  expect((await ask(app, '/shop/search', { headers: SCRIPT })).status).toBe(401);
  const headers = { cookie: await buyPass(app) };
  expect((await ask(app, '/shop/search', { headers })).text).toBe('/search');

  await gate.close();
  expect((await ask(app, '/shop/list')).status).toBe(503);
});

test("the app's grant reaches the visitor sealed", async () => {
  const site = express().use(await newGate(), (_request, response) => {
    response.set('Postern-Grant', '5; subject="alice"').end();
  });
  const app = await serving(site);
  const { headers } = await ask(app, '/', { headers: { cookie: await buyPass(app) } });
  expect(headers['postern-grant']).toMatch(/^(?!.*alice).{32}/);
  expect(headers['cache-control']).toContain('no-store');
});

test('headers given to writeHead are kept in every form, less our own', async () => {
  const app = await startNarrowApp();
  const forms = [
    [{ 'X-A': ['1', '2'], 'Postern-X': 'x' }],
    ['Fine', ['X-A', '1', 'X-A', '2', 'postern-x', 'x']],
    [
      [
        ['X-A', '1'],
        ['X-A', '2'],
        ['Postern-X', 'x'],
      ],
    ],
  ];
  for (const [at, form] of forms.entries()) {
    const reply = ask(app, `/${at}`);
    (await until(() => app.seen[`/${at}`])).writeHead(201, ...form).end();
    const { status, headers } = await reply;
    expect([status, headers['x-a'], headers['postern-x']]).toEqual([201, '1, 2', undefined]);
  }
});

test('a slot is kept until the app answers, even if the visitor hangs up', async () => {
  const app = await startNarrowApp();
  const first = await app.send('GET /first');
  await until(() => app.seen['/first']);
  await app.send('GET /second');
  first.socket.destroy();
  await until(() => app.seen['/first'].destroyed);
  await app.settle();
  expect(Object.keys(app.seen)).toEqual(['/first']);
  app.seen['/first'].end('too late');
  await app.settle();
  await app.settle();
  expect(Object.keys(app.seen)).toEqual(['/first', '/second']);
});

test('an event stream and a slow reader give up their slots once a probe has confirmed them', async () => {
  const app = await startNarrowApp();
  await app.send('GET /events');
  const reader = await app.send('GET /download');
  reader.socket.pause();
  await app.send('GET /last');
  app.seen['/events'].writeHead(200, { 'content-type': 'text/event-stream' });
  await app.settle();
  expect(Object.keys(app.seen)).toEqual(['/events']);
  await app.elapse(500);
  expect(Object.keys(app.seen)).toEqual(['/events', '/download']);
  app.seen['/download'].end(Buffer.alloc(32e6));
  await app.settle();
  expect(Object.keys(app.seen)).not.toContain('/last');
  await app.elapse(500);
  expect(Object.keys(app.seen)).toContain('/last');
  expect(app.seen['/download'].writableFinished).toBe(false);
});

test('a slow upload loses its slot, and ends only when it has one again', async () => {
  const app = await startNarrowApp();
  const upload = await app.send('POST /upload', 'Content-Length: 4');
  await app.send('GET /other');
  await app.settle();
  expect(Object.keys(app.seen)).toEqual(['/upload']);
  await app.elapse(500);
  expect(Object.keys(app.seen)).toEqual(['/upload', '/other']);
  const request = app.arrived['/upload'];
  const body = text(request);
  await upload.send('body');
  await until(() => request.complete);
  await app.settle();
  expect(request.readableEnded).toBe(false);
  app.seen['/other'].end();
  expect(await body).toBe('body');
});

test('pipelined requests take turns, and too many end the connection', async () => {
  const app = await startNarrowApp();
  const wire = await dial(app, requestTo(app, 'GET /1') + requestTo(app, 'GET /2'));
  for (const path of ['/1', '/2']) (await until(() => app.seen[path])).end(`at ${path}`);
  expect(await wire.read('at /2')).toContain('at /1');
  await wire.send(requestTo(app, 'GET /more').repeat(20));
  expect(await wire.rest()).toBe('');
});

test('a WebSocket is admitted at its handshake, and then holds no slot', async () => {
  const gate = await newGate({ maxInFlight: 1, passConcurrency: 1 });
  const app = await serving((request, response) => gate(request, response, () => response.end()));
  const sockets = new WebSocketServer({ noServer: true });
  sockets.on('headers', (headers) => headers.push('Postern-Note: private'));
  app.server.on('upgrade', (request, socket, head) => {
    gate.upgrade(request, () => {
      sockets.handleUpgrade(request, socket, head, (it) => it.send(request.rawHeaders.join()));
    });
  });
  const open = (headers) => new WebSocket(`ws://${app.host}`, { headers });
  expect((await once(open(SCRIPT), 'error'))[0].message).toContain('401');

  const socket = open(bearing((await mintTokens(app))[0]));
  const [[{ headers }], [message]] = await Promise.all([
    once(socket, 'upgrade'),
    once(socket, 'message'),
  ]);
  expect(String(message)).toMatch(/^(?!.*PrivateToken).*websocket/);
  expect(headers['postern-note']).toBeUndefined();
  const cookie = headers['set-cookie'][0].split(';')[0];
  expect((await ask(app, '/', { headers: { cookie } })).status).toBe(200);

  const tunnel = { cookie, connection: 'upgrade', upgrade: 'h2c' };
  expect((await ask(app, '/', { headers: tunnel })).code).toBe('bad-request');
});

test.each([
  [undefined, 'the options must be an object'],
  [{}, 'data is required'],
  [{ data: 'd', upstream: 'x' }, 'unknown key "upstream"'],
  [{ data: 'd', mode: 'shut' }, 'mode is invalid. It must be one of auto, open, siege'],
  [{ data: 'd', price: '5' }, 'price must be a number'],
  [{ data: 5 }, 'data must be a string'],
  [{ data: 'd', maxInFlight: 0 }, 'maxInFlight is invalid. It must be a whole number from 1'],
  [{ data: 'd', priceCeiling: 1 }, 'priceFloor (200) is above priceCeiling (1)'],
  [{ data: 'd', rules: [{ path: 'a/*' }] }, 'rules.0: path is invalid. It must begin with /'],
  [{ data: 'd', rules: [{ path: '/', methods: ['PSOT'] }] }, 'Did you mean "POST"?'],
  [{ data: 'd', rules: [{ path: '/', methods: [] }] }, 'rules.0: methods is invalid'],
  [{ data: 'd', rules: [{ path: '/', tokens: 'required' }] }, 'Did you mean "token"?'],
  [{ data: 'd', rules: [null] }, 'rules must be a list of objects'],
  [{ data: 'd', store: 'localhost' }, 'the store must be redis://'],
])('the options %j are refused', async (options, reason) => {
  const message = expect.stringContaining(reason);
  await expect(createGate(options)).rejects.toMatchObject({ code: 'invalid-argument', message });
});

test('options and rules count when they are inherited, or are getters', () => {
  const rule = Object.create({ path: '/search', token: 'required' });
  class Options {
    data = '/data';
    rules = [rule];
    get mode() {
      return 'siege';
    }
  }
  expect(checkOptions(Object.create(new Options()))).toEqual({
    data: '/data',
    mode: 'siege',
    rules: [{ path: '/search', token: 'required' }],
  });
});

test('a data folder that cannot be used is a storage error', async () => {
  const data = join(scratchFolder(), 'file');
  writeFileSync(data, '');
  await expect(createGate({ data })).rejects.toMatchObject({ code: 'storage' });
});

test('postern/service loads no PIR and no Redis client, and lets the process end', () => {
  const hooks = `export function resolve(specifier, context, next) {
    if (/iovalkey|\\/lookup\\/|\\/directory\\/|pkg\\/(query|table)/.test(specifier)) throw new Error(specifier);
    return next(specifier, context);
  }`;
  const script = `
    import { register } from 'node:module';
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hooks)}`)});
    const service = await import('postern/service');
    await service.createGate({ data: ${JSON.stringify(scratchFolder())} });
    console.log(Object.keys(service).join());`;
  const said = execFileSync(process.execPath, ['--input-type=module', '-e', script]);
  expect(String(said)).toBe('PosternError,createGate\n');
});
