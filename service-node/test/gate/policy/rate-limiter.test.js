import { expect, test } from 'vitest';
import { RateLimiter } from '#service/gate/policy/rate-limiter.js';

function rationOf(options) {
  const it = { now: 0, served: [], refused: [] };
  it.limiter = new RateLimiter(() => it.now, {
    perSecond: 1,
    burst: 1,
    queue: 3,
    maxWaitMs: 9000,
    ...options,
  });
  it.claim = (name, priority) =>
    it.limiter.enter({
      cost: 1,
      priority,
      start: () => it.served.push(name),
      turnAway: () => it.refused.push(name),
    });
  it.pass = (seconds) => {
    for (let second = 0; second < seconds; second++) {
      it.now += 1000;
      it.limiter.tick();
    }
  };
  return it;
}

test('a rate limiter serves the best price first, and sheds the worst', () => {
  const { claim, pass, served, refused } = rationOf();
  for (const [name, price] of Object.entries({ a: 1, b: 1, c: 5, d: 1, e: 5 })) claim(name, price);
  expect([served, refused]).toEqual([['a'], ['d']]);
  pass(3);
  expect(served).toEqual(['a', 'c', 'e', 'b']);
});

test('a rate limiter saves up no more than its burst, and keeps nobody waiting for ever', () => {
  const { claim, pass, served, refused } = rationOf({ perSecond: 0.05 });
  pass(1000);
  for (const name of ['a', 'b']) claim(name, 0);
  pass(10);
  expect([served, refused]).toEqual([['a'], ['b']]);
});

test('work is charged the time that it took', async () => {
  const it = rationOf({ perSecond: 250, burst: 250, queue: 100 });
  let done = 0;
  const work = () => {
    it.now += 10;
    return ++done;
  };
  const outcomes = Array.from({ length: 1000 }, () => it.limiter.spendOn(work));
  expect(done).toBeLessThan(40);
  expect(await outcomes.at(-1)).toBe('turned-away');
});
