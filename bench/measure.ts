/** How the benchmarks measure: in CPU time, in alternating rounds, by the median. */

/** Does one round of work and returns the CPU seconds for one operation. */
export type Contender = () => Promise<number>;

export interface Result {
  name: string;
  ours: string;
  peer: string;
  outcome: string;
  /** Left out for a figure that is only for information. */
  target?: { text: string; met: boolean };
}

const ROUNDS = 7;

/** CPU seconds of this whole process, every thread included, for each of `count` operations. */
export async function cpuSecondsEach(count: number, work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6 / count;
}

/** Taking turns lets a change in the machine's load hit both sides alike. */
export async function race(
  name: string,
  ours: Contender,
  peer: Contender,
  atLeast?: number,
): Promise<Result> {
  await ours();
  await peer();
  const rounds: { ours: number; peer: number }[] = [];
  while (rounds.length < ROUNDS) rounds.push({ peer: await peer(), ours: await ours() });

  const ratios = rounds.map((round) => round.peer / round.ours);
  const ratio = median(ratios);
  const spread = `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`;
  return {
    name,
    ours: duration(median(rounds.map((round) => round.ours))),
    peer: duration(median(rounds.map((round) => round.peer))),
    outcome: `${ratio.toFixed(2)}× (${spread})`,
    ...(atLeast !== undefined && { target: { text: `${atLeast}×`, met: ratio >= atLeast } }),
  };
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

export function duration(seconds: number): string {
  return seconds < 0.001 ? `${(seconds * 1e6).toFixed(1)} µs` : `${(seconds * 1e3).toFixed(2)} ms`;
}
