/** What a gate does by the clock, whether or not requests come. */

import type { Parts } from './core.js';
import { TICK_MS } from './policy/policy.js';

const HOUSEKEEPING_MS = 15_000;
/** An hour's worth. A clock that runs ahead for less than that costs no record, and so no token. */
const READINGS = 240;

/** Returns a function that stops them. */
export function startTimers({
  policy,
  passes,
  store,
  settings,
  clock,
  log,
}: Parts): () => Promise<void> {
  let wasEngaged = policy.isEngaged;
  const ticking = setInterval(() => {
    const keySeconds = settings.keyHours * 3600;
    policy.tick(keySeconds - (clock() % keySeconds));
    if (policy.isEngaged !== wasEngaged && policy.mode === 'auto') {
      log(
        policy.isEngaged ? 'the site is overloaded: engaging' : 'the load has passed: letting go',
      );
    }
    wasEngaged = policy.isEngaged;
  }, TICK_MS).unref();

  let pruning: Promise<void> = Promise.resolve();
  let readings = [clock()];
  const housekeeping = setInterval(() => {
    passes.forgetExpired();
    readings = [...readings, clock()].slice(-READINGS);
    // A failure is logged by the store, and the next round tries again.
    pruning = pruning
      .then(() => passes.saveUse())
      .then(() => store.prune(Math.min(...readings)))
      .catch(() => {});
  }, HOUSEKEEPING_MS).unref();

  return () => {
    clearInterval(ticking);
    clearInterval(housekeeping);
    return pruning;
  };
}
