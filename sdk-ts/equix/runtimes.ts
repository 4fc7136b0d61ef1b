/** Times the solver's runtimes on this machine, since the usual winner does not win everywhere. */

import { type Prover, Runtime } from '../../wasm-core/pkg/solver/solver.js';

type Switchable = Pick<Prover, 'runtime'>;

/** A trial wastes about a tenth of a second, so short work has none, and trials grow rarer. */
const FIRST_TRIAL_MS = 5000;
const BACKOFF = 4;
/** Enough for Tor Browser's clock, which ticks every 17 ms. */
const TIMED_STEPS = 12;
/** A rival may take this share of the time at most, so that noise changes nothing. */
const MARGIN = 0.85;

/** Calls `step`, which must advance `prover`, for ever. */
export function solveAtBestSpeed(prover: Switchable, step: () => void): never {
  for (let pause = FIRST_TRIAL_MS; ; pause *= BACKOFF) {
    for (const end = performance.now() + pause; performance.now() < end; ) step();
    prover.runtime = fastest(prover, step);
  }
}

function fastest(prover: Switchable, step: () => void): Runtime {
  const timeWith = (runtime: Runtime): number => {
    prover.runtime = runtime;
    // This one still runs what was prepared before, and the next may run unoptimised code.
    step();
    if (prover.runtime !== runtime) return Infinity;
    step();
    return timeOf(step);
  };
  const current = prover.runtime;
  let [best, bestTime] = [current, MARGIN * timeOf(step)];
  for (const runtime of [Runtime.Wide, Runtime.Compiled, Runtime.Interpreted]) {
    const time = runtime === current ? Infinity : timeWith(runtime);
    if (time < bestTime) [best, bestTime] = [runtime, time];
  }
  // The machine may have stalled in the first timing.
  return best !== current && bestTime < MARGIN * timeWith(current) ? best : current;
}

function timeOf(step: () => void): number {
  const began = performance.now();
  for (let left = TIMED_STEPS; left > 0; left--) step();
  return performance.now() - began;
}
