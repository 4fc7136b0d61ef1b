import { cpus } from 'node:os';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import type { Result } from '../measure.js';

function ticks(): { idle: number; all: number } {
  const times = cpus().map((core) => core.times);
  const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
  return { idle: sum(times.map(({ idle }) => idle)), all: sum(times.flatMap(Object.values)) };
}

/** Scenarios distort each other if the processors fill up or the visitors' process stalls, so report both. */
export function watchProcessors(subject: string): () => Result {
  const [before, delay] = [ticks(), monitorEventLoopDelay()];
  delay.enable();
  return () => {
    delay.disable();
    const after = ticks();
    const share = 1 - (after.idle - before.idle) / (after.all - before.all);
    const ours = `${(100 * share).toFixed(0)}%`;
    const outcome = `the visitors' longest stall: ${(delay.max / 1e6).toFixed(0)} ms`;
    return { name: `${subject}: processors in use`, ours, peer: '', outcome };
  };
}
