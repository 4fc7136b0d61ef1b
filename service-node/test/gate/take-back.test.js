/** Streams are ended only when the site shows that they hold its workers. */

import { describe, expect, test } from 'vitest';
import { ask, dial, NAVIGATION, requestTo, until } from '../support/http.js';
import { greet } from '../support/site.js';
import { buyPass } from '../support/tokens.js';
import { PROBING_GATES, workerApp } from '../support/workers.js';

const STREAMS = 4;

function page(request, response) {
  if (request.url === '/login') response.setHeader('Postern-Grant', '1; subject="alice"');
  greet(request, response);
}

describe.each(PROBING_GATES)('through %s', (_name, start) => {
  /** A calm gate with a member, and strangers' streams open at the site. */
  async function withStreams(workers) {
    const app = workerApp(workers, { page });
    const gate = await start(app.handle, { mode: 'siege' });
    const login = await ask(gate, '/login', { headers: { cookie: await buyPass(gate) } });
    gate.policy.mode = 'auto';
    const streams = [];
    while (streams.length < STREAMS) {
      const wire = await dial(gate, requestTo(gate, 'GET /stream'));
      await wire.read('first');
      streams.push(wire.socket);
    }
    const visit = (cookie = '') => ask(gate, '/news', { headers: { ...NAVIGATION, cookie } });
    return { app, gate, streams, visit, member: login.pass };
  }

  test("streams that hold all of a site's workers are taken back, and a member is served", async () => {
    const { app, gate, streams, visit, member } = await withStreams(STREAMS);
    const reply = visit(member);
    await until(() => app.seen.at(-1).url === '/news');
    // Time stops with the first cut, which the site needs none to notice.
    while (gate.lanes.takenBack === 0 && gate.time.now < 10_000) {
      await gate.elapse(50, app.isStalled);
    }
    expect(gate.lanes.takenBack).toBe(1);
    expect((await reply).status).toBe(200);
    expect(gate.lanes.counts.member.admitted).toBe(1);
    expect((await visit()).code).toBe('token-needed');

    // Strangers are then brought down to a small share, and the member does not wait again.
    await gate.elapse(3000);
    await until(() => streams.filter(({ closed }) => closed).length === STREAMS - 1);
    expect((await visit(member)).status).toBe(200);
  });

  test('with a worker to spare, none is taken back and nobody is challenged', async () => {
    const { gate, streams, visit } = await withStreams(STREAMS + 1);
    await gate.elapse(20_000);
    expect(await visit()).toMatchObject({ status: 200, pass: undefined });
    expect([gate.lanes.takenBack, streams.some(({ closed }) => closed)]).toEqual([0, false]);
  });
});
