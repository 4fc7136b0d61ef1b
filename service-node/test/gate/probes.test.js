/** The gate's own requests to the site. */

import { describe, expect, test } from 'vitest';
import { ask, dial, head, NAVIGATION, requestTo, until } from '../support/http.js';
import { greet } from '../support/site.js';
import { buyPass, SITE } from '../support/tokens.js';
import { PROBING_GATES, workerApp } from '../support/workers.js';

describe.each(PROBING_GATES)('through %s', (_name, start) => {
  /** Two requests that last are reason to ask. */
  async function openTwo(gate, app, path, ...headers) {
    const count = app.seen.length + 2;
    for (const _ of [1, 2]) await dial(gate, head(`GET ${path} HTTP/1.1`, ...headers));
    await until(() => app.seen.length === count);
  }

  test('a site that answers promptly is never probed', async () => {
    const app = workerApp(4);
    const gate = await start(app.handle, { mode: 'auto' });
    for (let round = 0; round < 5; round++) {
      await Promise.all(Array.from({ length: 30 }, () => ask(gate, `/page?id=${round}`)));
      await until(() => gate.books.open.size === 0);
      await gate.elapse(5000);
    }
    expect([app.seen.length, app.probes.length]).toEqual([150, 0]);
  });

  test("a probe reaches the app in a siege, under the site's name and with nothing of a visitor's", async () => {
    const app = workerApp(4);
    const gate = await start(app.handle);
    const cookie = `Cookie: session=secret; ${await buyPass(gate, SITE)}`;
    await openTwo(gate, app, '/stream', `Host: ${SITE}`, cookie, 'Authorization: Basic YTpi');
    await gate.elapse(2500);
    const round = ['/', '/postern-probe'];
    expect(app.probes.map(({ url }) => url)).toEqual([...round, ...round]);
    const own = { host: SITE, 'user-agent': 'postern-probe', accept: '*/*', connection: 'close' };
    for (const { method, headers } of app.probes) expect([method, headers]).toEqual(['GET', own]);
    expect(gate.lanes.counts).toMatchObject({ work: { admitted: 2 }, unverified: { admitted: 0 } });
    expect(gate.books.unconfirmed.size).toBe(0);
  });

  test('a visitor who poses as a probe is gated like any other', async () => {
    const app = workerApp(4);
    const gate = await start(app.handle);
    const reply = await ask(gate, '/', { headers: { 'user-agent': 'postern-probe' } });
    expect([reply.code, app.probes]).toEqual(['token-needed', []]);
  });

  test.each([
    ['a static front page', ['/'], '/postern-probe'],
    ['a front server with its own 404', ['/', '/postern-probe'], '/wiki'],
  ])('%s does not hide a stalled application', async (_, files, witness) => {
    const page = (request, response) => {
      gate.time.now += 20;
      greet(request, response);
    };
    const app = workerApp(2, { isStatic: ({ url }) => files.includes(url), page });
    const gate = await start(app.handle, { mode: 'auto' });
    for (const who of ['alice', 'bob']) {
      await ask(gate, '/vote/s3cret', { headers: NAVIGATION });
      await ask(gate, `/wiki?key=${who}`, { headers: { ...NAVIGATION, cookie: `session=${who}` } });
    }
    await openTwo(gate, app, '/stuck', `Host: ${gate.host}`);
    await gate.elapse(7000, app.isStalled);
    const asked = new Set(app.probes.map(({ url }) => url));
    expect([...asked].sort()).toEqual([...files, witness]);
    // One late path alone may be an expired cache.
    expect(gate.policy.isEngaged).toBe(false);

    await dial(gate, head('GET /wiki HTTP/1.1', `Host: ${gate.host}`, 'Sec-Fetch-Mode: navigate'));
    await until(() => gate.books.open.size === 3);
    await gate.elapse(1200, () => true);
    expect(app.probes.filter(({ headers }) => 'cookie' in headers)).toEqual([]);
    expect((await ask(gate, '/wiki', { headers: NAVIGATION })).code).toBe('token-needed');
  });

  test('a visitor cannot change the name that is probed', async () => {
    const app = workerApp(8);
    const gate = await start(app.handle, { mode: 'auto' });
    await (await dial(gate, requestTo({ host: SITE }, 'GET /'))).read();
    await openTwo(gate, app, '/stream', 'Host: other.test');
    await gate.elapse(1200);
    expect(app.probes.map(({ headers }) => headers.host)).toEqual([SITE, SITE]);
  });
});
