/** How hard one of the drill's threads had to work. It tells the drill's own limit from the site's. */

import { performance } from 'node:perf_hooks';

export interface Effort {
  /** The share of the time that the thread was not waiting. */
  busy: number;
  /** The same for its busiest two seconds, or 0 if it was not watched for so long. */
  peak: number;
  /** The longest that it stood still. */
  pauseMs: number;
}

const TICK_MS = 20;
const PEAK_MS = 2000;

/** Returns a function that stops watching. */
export function watchEffort(): () => Effort {
  const before = performance.eventLoopUtilization();
  let [last, pauseMs] = [performance.now(), 0];
  let [windowStart, peak] = [before, 0];
  const tick = (): void => {
    const now = performance.now();
    pauseMs = Math.max(pauseMs, now - last - TICK_MS);
    last = now;
    const { idle, active, utilization } = performance.eventLoopUtilization(windowStart);
    if (idle + active < PEAK_MS) return;
    peak = Math.max(peak, utilization);
    windowStart = performance.eventLoopUtilization();
  };
  const timer = setInterval(tick, TICK_MS).unref();
  return () => {
    clearInterval(timer);
    tick();
    return { busy: performance.eventLoopUtilization(before).utilization, peak, pauseMs };
  };
}
