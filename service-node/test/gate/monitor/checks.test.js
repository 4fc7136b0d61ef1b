/** Whether the status knows that the site is down, or that the store cannot write. */

import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readStatus } from '#service/gate/admin/status.js';
import { openCheck } from '#service/gate/embedding/check.js';
import { startRedis } from '#support/redis.js';
import { cannotMount, smallDisk } from '../../support/disk.js';
import { scratchFolder } from '../../support/folder.js';
import { ask, until } from '../../support/http.js';
import { lacks } from '../../support/programs.js';
import { greet, startSite } from '../../support/site.js';
import { startWatchedGate } from './watched-gate.js';

const failWith = (status) => (_request, response) => response.writeHead(status).end();

test.each(['auto', 'siege', 'open'])(
  'in %s mode, an outage shows with no visitor, and clears',
  async (mode) => {
    const gate = await startWatchedGate({ mode });
    const { server, port } = gate.site;
    const before = (await gate.status()).verdict;
    await gate.seconds(2);
    await once(server.close(), 'close');
    await gate.status();
    await gate.seconds(3);
    const { verdict, newcomerWait } = await gate.status();
    expect(verdict).toMatchObject({ state: 'site-down', since: '2027-01-15T08:00:02Z' });
    expect(verdict.text).toContain('it refuses connections (ECONNREFUSED)');
    expect(verdict.notes).toEqual(mode === 'auto' ? [] : [`${before.headline}. ${before.text}`]);
    expect(newcomerWait).toEqual({ withScript: null, withoutScript: null });

    await once(server.listen(port, '127.0.0.1'), 'listening');
    expect((await gate.status()).verdict).toEqual(before);
    expect(gate.log).toEqual([
      expect.stringMatching(/^the site is down/),
      'the site answers again',
    ]);
  },
);

test('a hang is an outage, but a front page that is always slow is taken for one only once', async () => {
  const held = [];
  const site = await startSite(greet, (...exchange) => held.push(exchange));
  const gate = await startWatchedGate({ site, mode: 'auto' });
  const first = gate.status();
  await until(() => held.length === 1);
  await gate.seconds(7);
  expect((await first).verdict.text).toContain('no answer within 5 seconds');
  greet(...held[0]);
  await until(() => gate.read().site.state === 'up');

  const second = gate.status();
  await until(() => held.length === 2);
  await gate.seconds(7);
  await new Promise((resolve) => setTimeout(resolve, 250));
  expect(gate.read().site.state).toBe('up');
  await gate.seconds(8);
  expect((await second).verdict.text).toContain('no answer within 14 seconds');
});

test("a front server's 502 is an outage, which dates from the first visitor who met it", async () => {
  const site = await startSite(failWith(502), failWith(502));
  const gate = await startWatchedGate({ site, mode: 'auto' });
  await gate.seconds(4);
  await ask(gate);
  await gate.seconds(60);
  const { verdict } = await gate.status();
  expect(verdict.since).toBe('2027-01-15T08:00:04Z');
  expect(verdict.text).toContain('status 502');
});

test("neither one failed check, nor a 404, nor a visitor's own errors make an outage", async () => {
  const statuses = [503, 404];
  const site = await startSite(failWith(500), (...it) => failWith(statuses.shift())(...it));
  const gate = await startWatchedGate({ site, mode: 'auto' });
  await gate.browse(5);
  await gate.seconds(1);
  const { verdict } = await gate.status();
  expect(verdict).toMatchObject({
    state: 'calm',
    notes: [expect.stringContaining('lately failed')],
  });
});

test('a site that answers the check with 429 is up', async () => {
  const gate = await startWatchedGate({
    site: await startSite(greet, failWith(429)),
    mode: 'auto',
  });
  await gate.status();
  await gate.seconds(3);
  expect((await gate.status()).verdict).toMatchObject({ state: 'calm', notes: [] });
});

test('a site that answers its visitors is up, whatever becomes of the check', async () => {
  const gate = await startWatchedGate({ site: await startSite(greet, () => {}), mode: 'auto' });
  const status = gate.status();
  await ask(gate);
  expect((await status).site.state).toBe('up');
});

const FILES = ['/a.css', '/b.JS?v=2', '/favicon.ico'];
const filesOnly = (request, response) =>
  (FILES.includes(request.url) ? greet : failWith(502))(request, response);

test('static files that still come do not hide a dead application', async () => {
  const site = await startSite(filesOnly, failWith(502));
  const gate = await startWatchedGate({ site, mode: 'auto' });
  const visit = () => Promise.all(['/?a.css', ...FILES].map((path) => ask(gate, path)));
  const [status] = await Promise.all([gate.status(), visit()]);
  expect(status.verdict.state).toBe('site-down');
  await gate.seconds(1);
  await visit();
  await gate.seconds(1);
  expect(gate.read().verdict.state).toBe('site-down');
});

test('a failed check is noted even while visitors are served', async () => {
  let probed = failWith(502);
  const site = await startSite(greet, (...exchange) => probed(...exchange));
  const gate = await startWatchedGate({ site, mode: 'auto' });
  const [{ verdict }] = await Promise.all([gate.status(), ask(gate)]);
  expect(verdict).toMatchObject({ state: 'calm', notes: [expect.stringContaining('status 502')] });
  probed = greet;
  expect((await gate.status()).verdict.notes).toEqual([]);
});

test('static files do not hide that pages fail, behind a front page that is cached', async () => {
  const gate = await startWatchedGate({ site: await startSite(filesOnly, greet), mode: 'auto' });
  await Promise.all(['/page', ...FILES].map((path) => ask(gate, path)));
  await gate.seconds(1);
  expect((await gate.status()).verdict.notes).toEqual([expect.stringContaining('lately failed')]);
});

test('a site that hangs up on a check without its name is not called down', async () => {
  const site = await startSite(greet, ({ socket }) => socket.destroy());
  const [nameless, named] = await Promise.all(
    [undefined, 'site.test'].map((name) => startWatchedGate({ site, name })),
  );
  expect((await nameless.status()).site.state).toBe('unknown');
  expect((await named.status()).site.state).toBe('down');
});

test('the site is asked only while somebody looks, and pollers share one request', async () => {
  const gate = await startWatchedGate();
  await gate.seconds(60);
  expect(gate.site.probes).toEqual([]);
  for (let second = 0; second < 6; second++) {
    await Promise.all([1, 2, 3].map(() => gate.core.monitor.site.runs.refresh(5000)));
    await gate.seconds(1);
  }
  expect(gate.site.probes).toHaveLength(2);
});

test('with --check, the verdict says that the site cannot be seen', async () => {
  const core = await openCheck({ data: scratchFolder() }, () => {});
  onTestFinished(core.close);
  await core.monitor.check('command');
  expect(readStatus(core, {})).toMatchObject({
    verdict: { state: 'calm', notes: [expect.stringContaining('--check')] },
    site: { state: 'unseen' },
  });
});

test.skipIf(cannotMount)('a full disk shows before any token is refused, and clears', async () => {
  const disk = await smallDisk();
  const gate = await startWatchedGate({ data: join(disk.path, 'data') });
  // These leave free pages in the store's file, where a later write still finds room.
  for (let count = 0; count < 5; count++) await gate.status();
  disk.fillBlocks();
  const { verdict, newcomerWait } = await gate.status();
  expect(verdict).toMatchObject({
    state: 'store-failed',
    text: expect.stringMatching(/space|disk is full/),
  });
  expect(newcomerWait).toEqual({ withScript: null, withoutScript: 8 });
  disk.free();
  expect((await gate.status()).verdict.state).toBe('siege');
});

test.skipIf(lacks('redis-server'))('so does a Redis that has gone', async () => {
  const redis = await startRedis();
  onTestFinished(redis.close);
  const gate = await startWatchedGate({ store: redis.url });
  expect((await gate.status()).store.writes).toBe(true);
  await redis.close();
  expect((await gate.status()).verdict.state).toBe('store-failed');
});
