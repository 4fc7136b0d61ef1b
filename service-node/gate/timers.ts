/** What a gate does by the clock, whether or not requests come. */

import pLimit from 'p-limit';
import type { Clock } from '../common/clock.js';
import type { Cleanup } from '../common/lifecycle.js';
import type { PassTable } from './pass-table.js';
import { type Policy, TICK_MS } from './policy/policy.js';
import type { Settings } from './settings/schema.js';
import type { Store } from './store/store.js';

const HOUSEKEEPING_MS = 15_000;
/** Pruning goes by the earliest clock reading of the last hour, so a brief jump voids no token. */
const READINGS = 240;

interface TimerDeps {
  policy: Policy;
  passes: PassTable;
  store: Pick<Store, 'prune'>;
  settings: Pick<Settings, 'keyHours'>;
  clock: Clock;
}

export function startTimers(deps: TimerDeps, cleanup: Cleanup): void {
  const { policy, passes, store, settings, clock } = deps;
  cleanup.every(TICK_MS, () => {
    const keySeconds = settings.keyHours * 3600;
    policy.tick(keySeconds - (clock() % keySeconds));
  });

  const mutex = pLimit(1);
  let readings = [clock()];
  cleanup.defer(() => mutex(() => passes.saveUse()));
  cleanup.every(HOUSEKEEPING_MS, () => {
    passes.forgetExpired();
    readings = [...readings, clock()].slice(-READINGS);
    // A failure is logged by the store, and the next round tries again.
    mutex(() => passes.saveUse().then(() => store.prune(Math.min(...readings)))).catch(() => {});
  });
}
