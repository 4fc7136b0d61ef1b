import { median, type Result } from '../measure.js';

/** One round's seconds until the page is open. */
export type Times = Record<'gated' | 'ungated', number>;

export function againstNoGate(name: string, rounds: Times[]): Result {
  const extra = rounds.map(({ gated, ungated }) => gated - ungated);
  const range = `${Math.min(...extra).toFixed(2)} to ${Math.max(...extra).toFixed(2)}`;
  return {
    name: `${name}, against no gate (elapsed)`,
    ours: `${median(rounds.map(({ gated }) => gated)).toFixed(2)} s`,
    peer: `${median(rounds.map(({ ungated }) => ungated)).toFixed(2)} s`,
    outcome: `${median(extra).toFixed(2)} s more (${range})`,
  };
}
