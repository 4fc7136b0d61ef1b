/** How fast the waiting line gives out passes. */

import { expect, onTestFinished, test, vi } from 'vitest';
import { WAIT_ROUTE } from '#service/gate/waiting/names.js';
import { Pace } from '#service/gate/waiting/pace.js';
import { TicketQueue } from '#service/gate/waiting/ticket-queue.js';
import { ask } from '../../support/http.js';
import { greet, startSite } from '../../support/site.js';
import { startTimedGate } from '../../support/stopwatch.js';
import { ripeTicket, waitedPass } from '../../support/waiting.js';
import { holder, newPolicy } from '../policy/fixtures.js';

/** Ten slots. Until it knows better, the gate takes a pass for 30 requests of 100 ms. */
function site(table = { maxPasses: 25_000, passSeconds: 600 }) {
  const { lanes, stopwatch, enter, elapse } = newPolicy({ maxInFlight: 10 });
  enter('/quick').release();
  const arrive = (count, queueClass, target = '/') => {
    for (let sent = 0; sent < count; sent++)
      enter(target, { pass: queueClass && holder(queueClass) });
  };
  return { pace: new Pace(lanes, table, stopwatch), arrive, elapse };
}

test('it follows what token holders leave of the site, from half down to a reserve', () => {
  const { pace, arrive } = site();
  expect(pace.perSecond).toBeCloseTo(5 / 3);
  arrive(7, 'work');
  expect(pace.perSecond).toBeCloseTo(3 / 3);
  arrive(3, 'member');
  expect(pace.perSecond).toBeCloseTo(1 / 3);
});

test('it stops while those who were let in are queueing, but not for strangers', () => {
  const { pace, arrive, elapse } = site();
  arrive(50);
  elapse(1000);
  expect(pace.perSecond).toBeGreaterThan(1);
  arrive(1, 'waited', '/quick');
  elapse(1000);
  expect(pace.perSecond).toBe(0);
});

test('it takes a tenth of the pass table at most', () => {
  expect(site({ maxPasses: 150, passSeconds: 600 }).pace.perSecond).toBeCloseTo(0.1);
});

test('at a real gate it rises while passes go unused, and falls when they are heavy', async () => {
  const slowSite = await startSite((request, response) => {
    gate.time.now += 1000;
    greet(request, response);
  });
  const gate = await startTimedGate({ site: slowSite });
  const line = vi.spyOn(TicketQueue.prototype, 'ask');
  onTestFinished(() => line.mockRestore());
  const lastPace = () => line.mock.lastCall[2];

  const cookie = await waitedPass(gate);
  const first = lastPace();
  await gate.elapse(500);
  await waitedPass(gate);
  expect(lastPace() / first).toBeCloseTo(2, 1);

  for (let page = 0; page < 30; page++) {
    expect((await ask(gate, '/', { headers: { cookie } })).status).toBe(200);
  }
  await ask(gate, WAIT_ROUTE, { headers: { cookie: await ripeTicket(gate) } });
  expect(lastPace()).toBeLessThan(first / 3);
  expect(lastPace()).toBeGreaterThan(0);
});
