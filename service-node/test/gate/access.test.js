/** Access keys: how they are made, the forms in which they work, and what the site sees of them. */

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startRedis } from '#support/redis.js';
import { postern, startGateCommand } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { FRONTS } from '../support/fronts.js';
import { startGate } from '../support/gate.js';
import { ask, dial, requestTo, until } from '../support/http.js';
import { lacks } from '../support/programs.js';
import { greet, startSite } from '../support/site.js';
import { startTimedGate } from '../support/stopwatch.js';
import { ONION, Visitor } from '../support/visitor.js';

const LINK = '/.well-known/postern/access/';
const UNKNOWN = `postern-${'a'.repeat(32)}`;
const withKey = (gate, key, path) => ask(gate, path, { headers: { 'postern-access': key } });

async function addKey({ core: { accessKeys } }, name = 'ci') {
  const key = await accessKeys.list.add(name, 1);
  await accessKeys.refresh();
  return key;
}

function expectUnseen(site, key) {
  const seen = site.seen.map((it) => [it.url, it.headers, it.headersDistinct, it.rawHeaders]);
  expect(JSON.stringify(seen).toLowerCase()).not.toContain(key.slice(-32));
}

test('the command adds, lists and revokes keys, with the gate running or stopped, and stores none', async () => {
  const first = await startGateCommand();
  const { data, site } = first;
  const access = (...args) => postern(['access', ...args, '--data', data]);
  const added = await access('add', 'feed-reader');
  expect(added.stdout).toMatch(/^postern-[a-z2-7]{32}\n$/);
  const key = added.stdout.trim();
  expect((await withKey(first, key)).status).toBe(200);
  const faults = [
    [['add', 'feed-reader'], 1, /there is a key named feed-reader/],
    [['add', 'a b\x1b'], 2, /a name has 1 to 64/],
    [['revoke', 'nobody'], 1, /no key named nobody/],
    [['revoke', key], 2, /the key's name, not the key/],
  ];
  for (const [args, status, cause] of faults) {
    expect(await access(...args)).toEqual({
      status,
      stdout: '',
      stderr: expect.stringMatching(cause),
    });
  }
  await first.stop();

  const other = (await access('add', 'ci')).stdout.trim();
  expect((await access('list')).stdout).toMatch(/^Name +Added\nfeed-reader +20\S+\nci +20\S+\n$/);
  const files = readdirSync(data).map((name) => readFileSync(join(data, name), 'latin1'));
  expect([...files, first.stderr, added.stderr].join()).not.toContain(key.slice(-32));
  const gate = await startGateCommand({ data, site });
  expect((await access('revoke', 'feed-reader')).status).toBe(0);
  const refused = await withKey(gate, key);
  expect(refused).toMatchObject({ status: 503, text: expect.stringContaining('revoked') });
  expect((await withKey(gate, other)).status).toBe(200);
  expect(JSON.parse((await access('list', '--json')).stdout)).toMatchObject([{ name: 'ci' }]);
});

test('the command makes no store where no gate has been', async () => {
  const data = scratchFolder();
  const { status, stderr } = await postern(['access', 'add', 'ci', '--data', data]);
  expect([status, stderr]).toEqual([1, expect.stringContaining('start the gate first')]);
  expect(readdirSync(data)).toEqual([]);
});

test.skipIf(lacks('redis-server'))(
  'replicas share keys, and keep them while the store is away',
  async () => {
    const redis = await startRedis();
    onTestFinished(redis.close);
    const one = await startGate({ store: redis.url });
    const secretFile = join(one.data, 'secret');
    const two = await startGate({ store: redis.url, secretFile });
    const names = ['a', 'b', 'c', 'd'];
    const [a, b] = await Promise.all(names.map((name, at) => addKey([one, two][at % 2], name)));
    expect((await one.core.accessKeys.list.list()).map(({ name }) => name).sort()).toEqual(names);
    await until(async () => (await withKey(two, a)).status === 200);

    const config = join(scratchFolder(), 'postern.toml');
    writeFileSync(config, `data = "${one.data}"\nstore = "${redis.url}"`);
    expect((await postern(['access', 'revoke', 'a', '--config', config])).status).toBe(0);
    await until(async () => (await withKey(two, a)).status === 503);
    await redis.close();
    await two.core.accessKeys.refresh();
    expect((await withKey(two, b)).status).toBe(200);
  },
);

test("the link sets a cookie and leaves the key out of the browser's address", async () => {
  const gate = await startGate();
  const key = await addKey(gate);
  const operator = new Visitor(gate);
  const { status, headers } = await operator.open(LINK + key);
  expect([status, headers.location, headers['referrer-policy']]).toEqual([303, '/', 'no-referrer']);
  expect(headers['set-cookie'][0]).toMatch(
    `; Max-Age=34560000; Path=/; HttpOnly; SameSite=Lax; Domain=${ONION}`,
  );
  expect(await operator.laneAt('/')).toBe('member');

  const targetOf = async (...args) => (await new Visitor(gate).open(...args)).headers.location;
  expect(await targetOf(`${LINK}${key}/admin?x=1`)).toBe('/admin?x=1');
  expect(await targetOf(`${LINK}${key}/\\/other.test/`)).toBe('/other.test/');
  expect(await targetOf('/a', { headers: { host: `${key}.${ONION}` } })).toBe(`//${ONION}/a`);
  const refused = await new Visitor(gate).open(LINK + UNKNOWN);
  expect([refused.code, refused.headers['set-cookie']]).toEqual(['access-invalid', undefined]);
  expect(gate.site.seen).toHaveLength(1);
  expectUnseen(gate.site, key);
});

test.each([
  ['path', (key, path) => `http://${ONION}${LINK}${key}${path}`],
  ['host', (key, path) => `http://${key}.${ONION}${path}`],
])(
  'a key in the %s is taken out of a DAV request, and put into its redirect',
  async (_name, urlOf) => {
    const site = await startSite((request, response) => {
      response.writeHead(301, { location: request.headers['x-to'] }).end();
    });
    const gate = await startGate({ site, name: ONION });
    const key = await addKey(gate);
    const { host, pathname } = new URL(urlOf(key, '/cal/a.ics'));
    const move = async (to) => {
      const headers = { host, destination: urlOf(key.toUpperCase(), '/cal/b.ics'), 'x-to': to };
      const reply = await ask(gate, `${pathname}?x=%2F`, { method: 'MOVE', headers });
      return new URL(reply.headers.location, urlOf(key, '/cal/a.ics')).href;
    };
    for (const to of ['/cal/c', 'c', `http://${ONION}/cal/c`])
      expect(await move(to)).toBe(urlOf(key, '/cal/c'));
    for (const to of [
      'http://other.test/',
      `http://${ONION}.other.test/`,
      `http://${ONION}@other.test/`,
    ]) {
      expect(await move(to)).toBe(to);
    }
    expect(await move('/\\other.test/')).not.toMatch(/^http:\/\/other.test\/.*postern/);
    expect(site.seen[0]).toMatchObject({
      url: '/cal/a.ics?x=%2F',
      headers: { host: ONION, destination: `http://${ONION}/cal/b.ics` },
    });
    expectUnseen(site, key);
  },
);

test('a key opens no status page, and a revoked one is hidden from a calm site all the same', async () => {
  const gate = await startGate({ mode: 'auto' });
  expect((await ask(gate, `${LINK}${await addKey(gate)}/server-status`)).status).toBe(404);
  expect((await ask(gate, `${LINK}${UNKNOWN}/feed`)).status).toBe(200);
  await ask(gate, '/a.css', { headers: { referer: `${gate.origin}${LINK}${UNKNOWN}/feed` } });
  expect(gate.site.seen[1].headers.referer).toBe(`${gate.origin}/feed`);
  expectUnseen(gate.site, UNKNOWN);
});

test('a key in an odd place is honoured or refused, and never passed on', async () => {
  const gate = await startGate();
  const key = await addKey(gate);
  const outcomes = [];
  for (const [path, headers] of [
    [`/${LINK}${key}/feed`],
    [`/git${LINK}${key}/feed`],
    ['/feed', { host: `www.${key}.${ONION}` }],
    [
      '/feed',
      { 'postern-access': key, destination: `http://${key}.${ONION}/`, referer: `/%2F${key}` },
    ],
    [`${LINK}${key}/`, { accept: 'text/html', 'upgrade-insecure-requests': '1' }],
    [`/feed?key=${key}`],
    [`${LINK}${key}/feed?key=${key}`],
    ['/feed', { host: `${key}x.${ONION}` }],
  ]) {
    outcomes.push((await ask(gate, path, { headers })).status);
  }
  expect(outcomes).toEqual([200, 200, 200, 200, 303, 400, 400, 400]);
  expect(gate.site.seen.map(({ url }) => url)).toEqual(['/feed', '/git/feed', '/feed', '/feed']);
  expectUnseen(gate.site, key);
});

test('taking a key out makes no WebSocket of a request that was none', async () => {
  const gate = await startGate();
  const key = await addKey(gate);
  const headers = { 'postern-access': key, connection: 'upgrade', upgrade: `web${key}socket` };
  expect((await ask(gate, '/', { headers })).status).toBe(200);
  expect(gate.site.seen[0].headers.upgrade).toBeUndefined();
});

test('a key that has had its share is never refused, but goes behind other keys', async () => {
  let held;
  const site = await startSite((request, response) => {
    if (request.url === '/held') held = response;
    else greet(request, response);
  });
  const gate = await startTimedGate({ site, maxInFlight: 1, passRequests: 2 });
  const [greedy, modest] = [await addKey(gate, 'greedy'), await addKey(gate, 'modest')];
  for (let at = 0; at < 10; at++) expect((await withKey(gate, greedy)).status).toBe(200);
  expect(gate.lanes.counts).toMatchObject({ member: { admitted: 8 }, unverified: { admitted: 2 } });

  await dial(gate, requestTo(gate, 'GET /held', `Postern-Access: ${greedy}`));
  await until(() => held);
  const replies = [withKey(gate, greedy, '/greedy')];
  await until(() => gate.lanes.queues.size === 1);
  replies.push(withKey(gate, modest, '/modest'));
  await until(() => gate.lanes.queues.size === 2);
  held.end();
  await Promise.all(replies);
  expect(site.seen.slice(-2).map(({ url }) => url)).toEqual(['/modest', '/greedy']);
});

for (const { name, start, isCheck, isMissing } of FRONTS) {
  describe.skipIf(isMissing)(name, () => {
    test('takes a key, and shows the site none', async () => {
      const data = scratchFolder();
      const front = await start({ mode: 'siege', data });
      const key = (await postern(['access', 'add', 'ci', '--data', data])).stdout.trim();
      await until(async () => (await withKey(front, key)).status === 200);
      const operator = new Visitor(front, { theme: 'dark' });
      expect((await operator.open(LINK + key)).status).toBe(303);
      expect((await operator.open('/')).status).toBe(200);
      const inPath = await ask(front, `${LINK}${key}/feed`);
      const inHost = await ask(front, '/feed', { headers: { host: `${key}.${ONION}` } });
      expect([inPath.status, inHost.status]).toEqual(isCheck ? [404, 400] : [200, 200]);
      expect(front.site.seen.map(({ url }) => url).slice(2)).toEqual(
        isCheck ? [] : ['/feed', '/feed'],
      );
      expectUnseen(front.site, key);
    });
  });
}
