/** Gates whose stopwatch stands still until the test moves it, so that no probe comes by chance. */

import { setImmediate as nextTurn } from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';
import { createGate } from '#service/gate/embedding/index.js';
import { Policy, TICK_MS } from '#service/gate/policy/policy.js';
import { scratchFolder } from './folder.js';
import { startGate } from './gate.js';

/**
 * `elapse(ms)` moves `time.now` tick by tick. Time waits for each probe, which so takes none,
 * unless `isStalled()` says that the site will not answer it.
 */
function controlsFor(policy, time) {
  const { lanes } = policy;
  // The gate's own timer would tick at any moment.
  const tick = policy.tick.bind(policy);
  policy.tick = () => {};
  async function elapse(ms, isStalled = () => false) {
    const settle = async () => {
      do await nextTurn();
      while (lanes.site.health.isAsking && !isStalled());
    };
    await settle();
    for (let left = ms; left > 0; left -= TICK_MS) {
      time.now += TICK_MS;
      tick(3600);
      await settle();
    }
  }
  return { policy, lanes, books: lanes.site.books, time, elapse };
}

export async function startTimedGate(options) {
  const time = { now: 0 };
  const gate = await startGate({ stopwatch: () => time.now, ...options });
  return Object.assign(gate, controlsFor(gate.core.policy, time));
}

/** The middleware takes no stopwatch and shows no policy, so both are reached from outside. */
export async function createTimedMiddleware(options) {
  const time = { now: 0 };
  const stopwatch = vi.spyOn(performance, 'now').mockImplementation(() => time.now);
  const configure = vi.spyOn(Policy.prototype, 'configure');
  onTestFinished(() => {
    for (const spy of [stopwatch, configure]) spy.mockRestore();
  });
  const usual = { data: scratchFolder(), mode: 'siege', price: 0, log() {} };
  const middleware = await createGate({ ...usual, ...options });
  onTestFinished(middleware.close);
  return { middleware, ...controlsFor(configure.mock.contexts.at(-1), time) };
}
