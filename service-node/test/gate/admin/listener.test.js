import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openAdmin } from '#service/gate/admin/admin.js';
import { authorize, challengePath, runKey } from '#service/gate/admin/page-script/proof.js';
import { History } from '#service/gate/admin/status.js';
import { addressOf, startGate } from '../../support/gate.js';
import { ask, NAVIGATION, until } from '../../support/http.js';
import { startSite } from '../../support/site.js';
import { mintTokens, spend } from '../../support/tokens.js';

const ROUTES = [
  'GET /metrics',
  'GET /health',
  'GET /status',
  'GET /keys',
  'GET /page/live',
  'PUT /mode',
  'POST /keys/rotate',
];

async function startAdmin(gate, options) {
  const opened = await openAdmin(gate.core, { host: '127.0.0.1', port: 0, ...options });
  let closed;
  const close = () => (closed ??= opened.close());
  onTestFinished(close);
  const secret = readFileSync(join(gate.data, 'admin-secret'), 'utf8').trim();
  const address = addressOf(opened.address);
  const send = (route, body, extra) => {
    const [method, path] = route.split(' ');
    const headers = { authorization: `Bearer ${secret}`, ...extra };
    return ask(address, path, { method, headers, body });
  };
  const status = async () => JSON.parse((await send('GET /status')).text);
  return { ...address, secret, close, send, status };
}

describe('access', () => {
  test('is on loopback or not at all', async () => {
    const gate = await startGate();
    for (const host of ['0.0.0.0', '::', '', '192.0.2.1', '127.0.0.1.site.test', 'abc.onion']) {
      await expect(openAdmin(gate.core, { host, port: 0 })).rejects.toThrow(/must be on loopback/);
    }
    const admin = await startAdmin(gate, { host: 'localhost' });
    expect(admin.host).toMatch(/^127\.0\.0\.1:/);
    await expect(startAdmin(gate, { port: admin.port })).rejects.toThrow(/already in use/);
  });

  test('has a private secret of its own, which outlasts a restart', async () => {
    const gate = await startGate();
    const [secretFile, note] = ['admin-secret', 'admin.json'].map((name) => join(gate.data, name));
    const first = await startAdmin(gate);
    expect(statSync(secretFile).mode & 0o777).toBe(0o600);
    expect(readFileSync(join(gate.data, 'secret'), 'utf8')).not.toContain(first.secret);

    const second = await startAdmin(gate);
    expect(second.secret).toBe(first.secret);
    await first.close();
    expect(JSON.parse(readFileSync(note, 'utf8')).port).toBe(second.port);
    await second.close();
    expect(existsSync(note)).toBe(false);

    writeFileSync(secretFile, '');
    await expect(startAdmin(gate)).rejects.toThrow(/admin secret .* 64 hexadecimal digits/);
  });

  test('needs the secret, a loopback name and no other page, on every route', async () => {
    const gate = await startGate();
    const admin = await startAdmin(gate);
    const keys = (await admin.send('GET /keys')).text;
    const cases = [
      [401, { authorization: '' }],
      [401, { authorization: `Bearer ${'0'.repeat(64)}` }],
      [401, { authorization: `Bearer ${admin.secret.slice(0, -1)}` }],
      [403, { host: `rebound.test:${admin.port}` }],
      [403, { host: 'localhost.rebound.test' }],
      [403, { origin: gate.origin }],
      [403, { origin: 'null' }],
      [403, { 'sec-fetch-site': 'same-site' }],
    ];
    for (const route of ROUTES) {
      const body = { 'PUT /mode': 'open', 'POST /keys/rotate': 'work' }[route];
      for (const [status, headers] of cases) {
        const reply = await admin.send(route, body, headers);
        expect(reply.status, `${route} ${JSON.stringify(headers)}`).toBe(status);
      }
    }
    expect(gate.core.policy.mode).toBe('siege');
    expect((await admin.send('GET /keys')).text).toBe(keys);

    const tunnel = { host: 'localhost:1234', origin: 'http://localhost:1234' };
    expect((await admin.send('GET /health', undefined, tunnel)).status).toBe(200);
  });

  test('by the metrics secret reads metrics and health, and nothing else', async () => {
    const gate = await startGate();
    const admin = await startAdmin(gate);
    const file = join(gate.data, 'metrics-secret');
    const authorization = `Bearer ${readFileSync(file, 'utf8').trim()}`;
    const statuses = [];
    for (const route of ROUTES) {
      const body = { 'PUT /mode': 'open', 'POST /keys/rotate': 'work' }[route];
      statuses.push((await admin.send(route, body, { authorization })).status);
    }
    expect(statuses).toEqual([200, 200, 403, 403, 403, 403, 403]);
    expect(gate.core.policy.mode).toBe('siege');
  });

  test('by a signature is for one request, once, at one process', async () => {
    const gate = await startGate();
    const [admin, other] = [await startAdmin(gate), await startAdmin(gate)];
    const order = { method: 'PUT', path: '/mode', body: 'auto' };
    const question = challengePath();
    const challenge = JSON.parse((await ask(admin, question)).text);
    const key = await runKey(admin.secret, challenge.run);
    expect(await authorize(key, challengePath(), challenge, order)).toBeUndefined();

    const headers = { authorization: await authorize(key, question, challenge, order) };
    const reflected = { authorization: `Postern ${challenge.ticket}.${challenge.proof}` };
    for (const [status, at, ...request] of [
      [401, admin, 'PUT /mode', 'auto', reflected],
      [401, admin, 'PUT /mode', 'open', headers],
      [401, admin, 'POST /keys/rotate', 'auto', headers],
      [401, other, 'PUT /mode', 'auto', headers],
      [200, admin, 'PUT /mode', 'auto', headers],
      [401, admin, 'PUT /mode', 'auto', headers],
    ]) {
      expect((await at.send(...request)).status).toBe(status);
    }
  });

  test('gives the bare page to anyone local, and has no flood outside the demo', async () => {
    const admin = await startAdmin(await startGate());
    const { status, headers, text } = await ask(admin, '/');
    expect(status).toBe(200);
    expect(headers['content-security-policy']).toMatch(
      /^default-src 'none'.*frame-ancestors 'none'/,
    );
    expect(headers['content-security-policy']).not.toContain('unsafe');
    expect(text).not.toContain(admin.secret);
    expect(text).not.toMatch(/flood/i);
    expect((await admin.send('POST /page/flood')).status).toBe(404);
    expect((await ask(admin, '/', { headers: { host: 'rebound.test' } })).status).toBe(403);
  });
});

test('status and metrics count what happened, and hold nothing of the visitors', async () => {
  const held = [];
  const site = await startSite((_request, response) => held.push(response));
  const gate = await startGate({ site, maxInFlight: 1 });
  const admin = await startAdmin(gate, { circuitsClosed: () => 7 });
  const tokens = await mintTokens(gate, 2);
  await ask(gate, '/private-path', { headers: NAVIGATION });
  const visits = tokens.map((token) => spend(gate, token));
  await until(async () => (await admin.status()).lanes.work.delayMs > 0);
  await spend(gate, tokens[0]);

  const status = await admin.status();
  expect(status).toMatchObject({
    mode: 'siege',
    engaged: true,
    limit: { value: 1, pinned: true },
    price: { value: 0, pinned: true },
    lanes: { work: { admitted: 1, inFlight: 1, waiting: 1 }, member: { admitted: 0 } },
    challenges: 2,
    refusals: { 'token-needed': 1, 'token-spent': 1 },
    tokensSpent: { work: 2, member: 0 },
    passes: 2,
  });

  await admin.send('GET /metrics');
  const { text, headers } = await admin.send('GET /metrics');
  expect(headers['content-type']).toMatch(/^text\/plain; version=0\.0\.4/);
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      '# TYPE postern_lane_admitted_total counter',
      '# TYPE postern_lane_waiting gauge',
      'postern_mode{mode="siege"} 1',
      'postern_mode{mode="auto"} 0',
      'postern_engaged 1',
      'postern_in_flight_limit 1',
      'postern_lane_admitted_total{lane="work"} 1',
      'postern_lane_waiting{lane="work"} 1',
      'postern_lane_in_flight{lane="unverified"} 0',
      'postern_refusals_total{reason="token-spent"} 1',
      'postern_tokens_spent_total{class="work"} 2',
      'postern_ration_refusals_total{ration="proofs"} 0',
      'postern_passes 2',
      'postern_circuits_closed_total 7',
    ]),
  );
  const manual = readFileSync(
    new URL('../../../../docs/reference/metrics.md', import.meta.url),
    'utf8',
  );
  for (const [, name] of text.matchAll(/^# TYPE postern_(\w+)/gm)) {
    expect(manual).toContain(`\`${name}`);
  }

  held[0].end();
  await until(() => held[1]?.end());
  const passes = (await Promise.all(visits)).map(({ pass }) => pass.split('=')[1]);
  const everything = text + (await admin.send('GET /page/live')).text;
  for (const trace of [...tokens, ...passes, 'private-path']) {
    expect(everything).not.toContain(trace);
  }
});

test('health fails while the gate drains', async () => {
  let isDraining = false;
  const admin = await startAdmin(await startGate(), { isDraining: () => isDraining });
  expect(await admin.send('GET /health')).toMatchObject({ status: 200, text: 'ok\n' });
  isDraining = true;
  expect(await admin.send('GET /health')).toMatchObject({ status: 503, text: 'draining\n' });
});

test('a switch to siege challenges browsers that are queued already', async () => {
  const site = await startSite(() => {});
  const gate = await startGate({ site, mode: 'auto', maxInFlight: 1 });
  const admin = await startAdmin(gate);
  ask(gate).catch(() => {});
  await until(() => site.seen.length === 1);
  const queued = ask(gate, '/', { headers: NAVIGATION });
  await until(async () => (await admin.status()).lanes.unverified.waiting === 1);

  expect((await admin.send('PUT /mode', 'panic')).status).toBe(400);
  expect((await admin.send('PUT /mode', 'siege'.padEnd(100))).status).toBe(413);
  expect((await admin.send('GET /mode')).headers.allow).toBe('PUT');
  expect(gate.log).toEqual([]);

  expect(JSON.parse((await admin.send('PUT /mode', 'siege\n')).text).engaged).toBe(true);
  expect((await queued).status).toBe(401);
  expect(gate.log).toEqual(['switched from auto to siege mode']);
});

test('a rotation that cannot be published says why, and changes nothing', async () => {
  const gate = await startGate();
  const admin = await startAdmin(gate, { publishKeys: async () => ['the directory is down'] });
  const [token] = await mintTokens(gate);
  expect((await admin.send('POST /keys/rotate', 'gold')).status).toBe(400);
  const { status, text } = await admin.send('POST /keys/rotate', 'work');
  expect([status, text]).toEqual([409, expect.stringContaining('the directory is down')]);
  expect((await spend(gate, token)).status).toBe(200);
});

test('the history holds rates, however late a sample comes, and only the last 300', () => {
  const statusAfter = (count) => {
    const lane = { admitted: count, turnedAway: count, delayMs: 9 };
    const lanes = { member: lane, work: lane, unverified: lane };
    const site = { answered: count, failed: 0 };
    return {
      engaged: true,
      price: { value: 5 },
      challenges: 2 * count,
      requests: 4 * count,
      site,
      lanes,
    };
  };
  const history = new History(statusAfter(100), 0);
  history.add(statusAfter(110), 2000);
  history.add(statusAfter(110), 2000);
  expect(history.samples).toMatchObject([
    { admitted: { work: 5 }, turnedAway: 15, challenged: 10, delayMs: { work: 9 }, price: 5 },
  ]);
  expect(history.samples[0]).toMatchObject({ requests: 20, served: 5, failed: 0 });
  for (let second = 3; second <= 400; second++) history.add(statusAfter(110), 1000 * second);
  expect([history.samples.length, history.samples[0].at]).toEqual([300, 101_000]);
});
