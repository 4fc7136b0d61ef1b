import { cpus } from 'node:os';
import type { Result } from '../measure.js';

function ticks(): { idle: number; all: number } {
  const times = cpus().map((core) => core.times);
  const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
  return { idle: sum(times.map(({ idle }) => idle)), all: sum(times.flatMap(Object.values)) };
}

/** Scenarios that run side by side distort each other if the processors fill up, so say how full they were. */
export function watchProcessors(subject: string): () => Result {
  const before = ticks();
  return () => {
    const after = ticks();
    const share = 1 - (after.idle - before.idle) / (after.all - before.all);
    const ours = `${(100 * share).toFixed(0)}%`;
    return { name: `${subject}: processors in use`, ours, peer: '', outcome: '' };
  };
}
