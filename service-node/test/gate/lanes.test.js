/** Admission over real connections. The site answers, and time passes, only when a test says so. */

import { describe, expect, test } from 'vitest';
import { ROUTES } from '#sdk/wire/names.js';
import { startGate } from '../support/gate.js';
import { ask, dial, NAVIGATION, requestTo, until } from '../support/http.js';
import { startSite } from '../support/site.js';
import { startTimedGate } from '../support/stopwatch.js';
import { altered, bearing, buyPass, mintTokens, spend } from '../support/tokens.js';

/** More than the system's buffers take. */
const LARGE = Buffer.alloc(32e6);

async function withOneSlot(options) {
  const held = new Map();
  const site = await startSite((request, response) => {
    if (request.url === '/large') response.end(LARGE);
    else request.resume().on('end', () => held.set(request.url, response));
  });
  const gate = await startTimedGate({ mode: 'auto', maxInFlight: 1, site, ...options });
  const { lanes, time } = gate;
  const answer = async (path) => (await until(() => held.get(path))).end();
  const waiting = (lane, count) => until(() => lanes.waitingIn(lane) === count);
  const paths = () => site.seen.map(({ url }) => url);
  return { gate, lanes, time, held, answer, waiting, paths };
}

test('a calm gate sets no cookie and spends nothing', async () => {
  const gate = await startGate({ mode: 'auto' });
  const [token] = await mintTokens(gate);
  const reply = await spend(gate, token, NAVIGATION);
  expect([reply.status, reply.headers['set-cookie']]).toEqual([200, undefined]);
  expect(reply.headers['www-authenticate']).toMatch(/^PrivateToken /);
  gate.core.policy.mode = 'siege';
  expect((await spend(gate, token)).pass).toBeDefined();
});

test('a slow queue engages the gate: browsers are challenged, tokens spent, and git waits', async () => {
  const { gate, time, answer, waiting, paths } = await withOneSlot();
  const [token] = await mintTokens(gate);
  const first = ask(gate, '/first');
  await until(() => paths().length === 1);
  const git = ask(gate, '/git');
  const holder = ask(gate, '/holder', { headers: bearing(token) });
  const browsers = Array.from({ length: 20 }, () => ask(gate, '/', { headers: NAVIGATION }));
  await waiting('unverified', 22);
  await gate.elapse(1500);
  expect(gate.policy.isEngaged).toBe(true);

  expect(new Set((await Promise.all(browsers)).map(({ status }) => status))).toEqual(
    new Set([401]),
  );
  await waiting('work', 1);
  for (const path of ['/first', '/holder', '/git']) await answer(path);
  expect(paths()).toEqual(['/first', '/holder', '/git']);
  expect([(await first).status, (await git).status]).toEqual([200, 200]);
  expect((await holder).pass).toBeDefined();

  time.now += 31_000;
  await gate.elapse(50);
  expect(gate.policy.isEngaged).toBe(false);
});

test('a request that has waited too long gets 503, with the pass that it bought', async () => {
  const { gate, time, waiting, paths } = await withOneSlot({ mode: 'siege' });
  const [first, second] = await mintTokens(gate, 2);
  await dial(gate, requestTo(gate, 'GET /first', `Postern-Token: ${first}`));
  await until(() => paths().length === 1);
  const late = spend(gate, second);
  await waiting('work', 1);
  time.now += 31_000;
  await gate.elapse(50);
  const { status, code, headers, pass } = await late;
  expect([status, code, headers['retry-after']]).toEqual([503, 'site-busy', '30']);
  expect(pass).toBeDefined();
  expect(paths()).toEqual(['/first']);
});

test('a visitor who leaves the queue never reaches the site, and one who leaves the site keeps the slot', async () => {
  const { gate, lanes, answer, waiting, paths } = await withOneSlot();
  const atSite = await dial(gate, requestTo(gate, 'GET /first'));
  await until(() => paths().length === 1);
  const inQueue = await dial(gate, requestTo(gate, 'GET /second'));
  await waiting('unverified', 1);
  atSite.socket.destroy();
  inQueue.socket.destroy();
  await waiting('unverified', 0);
  expect(lanes.countedIn('unverified')).toBe(1);
  await answer('/first');
  await until(() => lanes.countedIn('unverified') === 0);
  expect(paths()).toEqual(['/first']);
});

test('a poll with a small body is no slow transfer', async () => {
  const { gate, held } = await withOneSlot();
  await dial(gate, `${requestTo(gate, 'POST /poll', 'Content-Length: 4')}abcd`);
  await until(() => held.has('/poll'));
  expect(gate.books.slowTransfers.size).toBe(0);
});

test('an upload that the site does not read is a slow transfer', async () => {
  const gate = await startTimedGate({ mode: 'auto', site: await startSite(() => {}) });
  const upload = await dial(gate, requestTo(gate, 'PUT /', `Content-Length: ${LARGE.length}`));
  upload.socket.write(LARGE);
  await expect.poll(() => gate.books.slowTransfers.size, { timeout: 30_000 }).toBe(1);
});

describe('a stalled transfer', () => {
  test('loses its slot after a probe, and the end of an upload queues again', async () => {
    const { gate, held, answer, waiting } = await withOneSlot();
    const upload = await dial(gate, `${requestTo(gate, 'POST /upload', 'Content-Length: 4')}ab`);
    await until(() => gate.site.seen.length === 1);
    const other = ask(gate, '/other');
    await waiting('unverified', 1);
    await gate.elapse(500);
    await until(() => held.has('/other'));

    await upload.send('cd');
    await waiting('unverified', 1);
    expect(held.has('/upload')).toBe(false);
    await answer('/other');
    await until(() => held.has('/upload'));
    expect(gate.books.slowTransfers.size).toBe(0);
    await answer('/upload');
    expect(await upload.read()).toMatch(/^HTTP\/1.1 200/);
    expect((await other).status).toBe(200);
  });

  test('loses its slot after a probe if the visitor does not read', async () => {
    const { gate, answer, waiting } = await withOneSlot();
    (await dial(gate, requestTo(gate, 'GET /large'))).socket.pause();
    await until(() => gate.books.slowTransfers.size === 1);
    const other = ask(gate, '/other');
    await waiting('unverified', 1);
    await gate.elapse(500);
    await answer('/other');
    expect((await other).status).toBe(200);
  });

  test('is cut off if there are too many', async () => {
    const { gate } = await withOneSlot({ maxInFlight: 300 });
    const { slowTransfers } = gate.books;
    expect(slowTransfers.capacity).toBe(768);
    slowTransfers.capacity = 2;
    for (let reader = 0; reader < 5; reader++) {
      (await dial(gate, requestTo(gate, 'GET /large'))).socket.pause();
    }
    await until(() => gate.lanes.slowTransfersCut === 3);
    expect(gate.books.open.size).toBe(2);
    await until(() => slowTransfers.size === 2);
    await until(() => gate.site.sockets.filter(({ closed }) => closed).length === 3);
  });
});

test.each([
  ['event streams', 'GET /', [], ''],
  ['stalled uploads', 'POST /', ['Content-Length: 4'], 'a'],
])(
  "strangers' %s are capped, and do not push out a holder's",
  async (_name, line, headers, body) => {
    const site = await startSite(({ method }, response) => {
      if (method === 'POST') return;
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(':\n\n');
    });
    const gate = await startTimedGate({ mode: 'auto', site });
    expect(gate.books.open.capacity).toBe(4096);
    gate.books.open.capacity = 5;
    const open = async (...more) => {
      const count = site.seen.length;
      const wire = await dial(gate, requestTo(gate, line, ...headers, ...more) + body);
      await until(() => site.seen.length > count);
      return wire.socket;
    };
    const sockets = [await open(`Cookie: ${await buyPass(gate)}`)];
    while (sockets.length < 7) sockets.push(await open());
    await until(() => sockets.filter(({ closed }) => closed).length === 2);
    expect(sockets.map(({ closed }) => closed)).toEqual([
      false,
      true,
      true,
      ...Array(4).fill(false),
    ]);
    expect(gate.books.open.size).toBe(5);
  },
);

test('past the rate limit for checks a token is refused unspent, and a pass still serves', async () => {
  const gate = await startGate();
  const [cookie, [token]] = [await buyPass(gate), await mintTokens(gate)];
  const limiter = gate.core.policy.limiters.tokens;
  limiter.options.queue = 0;
  limiter.refund(-1e9);
  for (const sent of [token, altered(token, -1)]) {
    expect((await spend(gate, sent)).code).toBe('gate-busy');
  }
  expect((await spend(gate, token, { cookie })).status).toBe(200);
  limiter.refund(1e9);
  expect((await spend(gate, token)).pass).toBeDefined();
});

describe('a circuit', () => {
  async function behindTor() {
    const closed = [];
    const closeCircuit = (id) => closed.push(id);
    const gate = await startGate({ proxyProtocol: true, closeCircuit, stopwatch: () => 1e6 });
    const on = (id, text = '') =>
      dial(gate, `PROXY TCP6 fc00:dead:beef:4dad::0:${id} ::1 1 80\r\n${text}`);
    return { gate, closed, on };
  }

  test('is closed for many spent tokens, though each comes on a new connection', async () => {
    const { gate, closed, on } = await behindTor();
    const plain = await startGate({ data: gate.data });
    const [token] = await mintTokens(plain, 1, { site: gate.host });
    const request = requestTo(gate, 'GET /', `Postern-Token: ${token}`, 'Connection: close');
    for (let sent = 0; sent < 17; sent++) await (await on(7, request)).rest();
    expect(closed).toEqual([]);
    await (await on(7, request)).rest();
    expect(closed).toEqual([7]);
    expect(await (await on(7, requestTo(gate, `GET ${ROUTES.work}`))).rest()).toBe('');
    expect(await (await on(8, requestTo(gate, `GET ${ROUTES.work}`))).read()).toMatch(/ 200 /);
  });

  test('is closed for asking on and on', async () => {
    const { gate, closed, on } = await behindTor();
    const [wire, request] = [await on(7), requestTo(gate, 'HEAD /', 'Sec-Fetch-Mode: cors')];
    let answers = 0;
    for (; closed.length === 0 && answers < 2000; answers++) {
      await wire.send(request);
      await wire.read();
    }
    expect(answers).toBe(1001);
  });

  test('has only so many connections', async () => {
    const { gate, on } = await behindTor();
    const request = requestTo(gate, `GET ${ROUTES.work}`);
    for (let open = 0; open < 128; open++) await (await on(7, request)).read();
    expect(await (await on(7, request)).rest()).toBe('');
  });
});
