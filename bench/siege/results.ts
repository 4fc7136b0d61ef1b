import type { Result } from '../measure.js';
import { FRONTS } from './stage.js';
import { describe, type Sample, servedShare } from './visitors.js';

/** For each of `FRONTS`: the honest requests, and the pace that the flood reached. */
export type Outcomes = [samples: Sample[], floodPerSecond: number][];

export function verdict(name: string, ours: string, target: string, met: boolean): Result {
  return { name, ours, peer: '', outcome: '', target: { text: target, met } };
}

export function servedResult(name: string, outcomes: Outcomes, atLeast: number): Result {
  const [[ours = [], rate = 0] = [], ...peers] = outcomes;
  return {
    ...verdict(name, describe(ours), `${100 * atLeast}%`, servedShare(ours) >= atLeast),
    peer: peers.map(([samples], at) => `${FRONTS[at + 1]}: ${describe(samples)}`).join('; '),
    outcome: `flood of ${rate} a second`,
  };
}
