/** A gate whose seconds pass when the test says so, and its status as the command would get it. */

import { vi } from 'vitest';
import { readStatus } from '#service/gate/admin/status.js';
import { ask, NAVIGATION } from '../../support/http.js';
import { startTimedGate } from '../../support/stopwatch.js';

/** 2027-01-15 08:00:00 UTC. */
const START = 1_800_000_000;

export async function startWatchedGate(options) {
  const gate = await startTimedGate({ now: START, ...options });
  const { monitor } = gate.core;
  // The monitor's own timer would tick at any moment.
  const tick = monitor.tick.bind(monitor);
  const timer = vi.spyOn(monitor, 'tick').mockImplementation(() => {});
  const { stop } = gate;
  return Object.assign(gate, {
    async seconds(count) {
      for (let left = count; left > 0; left--) {
        await gate.elapse(1000, () => true);
        gate.now += 1;
        tick();
      }
    },
    read: () => readStatus(gate.core, {}),
    status: () => monitor.check('command').then(gate.read),
    browse: (count, path = '/') =>
      Promise.all(Array.from({ length: count }, () => ask(gate, path, { headers: NAVIGATION }))),
    stop() {
      timer.mockRestore();
      return stop();
    },
  });
}
