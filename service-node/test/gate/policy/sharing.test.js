/** How a rate limiter shares itself among flows. */

import { expect, test } from 'vitest';
import { RateLimiter } from '#service/gate/policy/rate-limiter.js';

/** It is used up, and never refills by itself. */
function emptyLimiter(options) {
  const it = { now: 0, served: [], refused: [] };
  const usual = { perSecond: 0, burst: 100, queue: 4, maxWaitMs: Infinity, usualUse: 0 };
  it.limiter = new RateLimiter(() => it.now, { ...usual, ...options });
  it.limiter.takeNow(100);
  it.claim = (name, flow, priority = 0) => {
    const [start, turnAway] = [() => it.served.push(name), () => it.refused.push(name)];
    it.limiter.enter({ cost: 10, priority, flow, start, turnAway });
  };
  it.allow = (amount) => {
    it.limiter.refund(amount);
    it.limiter.tick();
  };
  return it;
}

test('the least used flow goes first and the heaviest is shed, but priority comes before both', () => {
  const { claim, allow, served, refused } = emptyLimiter();
  const heavy = {};
  for (const name of ['h1', 'h2', 'h3', 'h4']) claim(name, heavy);
  claim('light', {});
  claim('paid', heavy, 1);
  allow(40);
  expect(served).toEqual(['paid', 'h1', 'light', 'h2']);
  expect(refused).toEqual(['h4', 'h3']);
});

test('within the usual use flows are equals, and use is forgotten in time', () => {
  const it = emptyLimiter({ usualUse: 25 });
  const regular = {};
  const round = (name) => {
    it.claim(name, regular);
    it.claim('new', {});
    it.allow(20);
    return it.served.splice(0)[0];
  };
  expect(['first', 'second', 'third'].map(round)).toEqual(['first', 'second', 'new']);
  it.now += 120_000;
  expect(round('later')).toBe('later');
});

test("one flow's work cannot fill the queue", async () => {
  const it = emptyLimiter();
  const work = () => ++it.now;
  const heavy = {};
  const flood = Array.from({ length: 9 }, () => it.limiter.spendOn(work, 0, heavy));
  const other = it.limiter.spendOn(work, 0, {});
  it.allow(1);
  expect([await other, await flood.at(-1)]).toEqual([2, 'turned-away']);
});
