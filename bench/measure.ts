/** How the benchmarks measure: in CPU time, in alternating rounds, by the median. */

import { fileURLToPath } from 'node:url';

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

export async function elapsedSecondsEach(count: number, work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000 / count;
}

/** How many times as fast as its peer Postern is. */
export async function race(
  name: string,
  ours: Contender,
  peer: Contender,
  atLeast?: number,
): Promise<Result> {
  const { times, ratio, spread } = await compare(ours, peer, (ours, peer) => peer / ours);
  return {
    name,
    ...times,
    outcome: `${ratio.toFixed(2)}× (${spread})`,
    ...(atLeast !== undefined && { target: { text: `${atLeast}×`, met: ratio >= atLeast } }),
  };
}

/** How many of a peer's passes over memory one operation costs. */
export async function inPasses(
  name: string,
  ours: Contender,
  pass: Contender,
  atMost: number,
): Promise<Result> {
  const { times, ratio, spread } = await compare(ours, pass, (ours, pass) => ours / pass);
  const target = { text: `${atMost} passes at most`, met: ratio <= atMost };
  return { name, ...times, outcome: `${ratio.toFixed(2)} passes (${spread})`, target };
}

/** Taking turns lets a change in the machine's load hit both sides alike. */
async function compare(
  ours: Contender,
  peer: Contender,
  ratioOf: (ours: number, peer: number) => number,
): Promise<{ times: Pick<Result, 'ours' | 'peer'>; ratio: number; spread: string }> {
  await ours();
  await peer();
  const rounds: { ours: number; peer: number }[] = [];
  while (rounds.length < ROUNDS) rounds.push({ peer: await peer(), ours: await ours() });

  const ratios = rounds.map((round) => ratioOf(round.ours, round.peer));
  return {
    times: {
      ours: duration(median(rounds.map((round) => round.ours))),
      peer: duration(median(rounds.map((round) => round.peer))),
    },
    ratio: median(ratios),
    spread: `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`,
  };
}

export function builtPeer(path: string): string {
  // Relative to the built file, in dist/bench.
  return fileURLToPath(new URL(`../../bench/peers/target/${path}`, import.meta.url));
}

/** A figure with no peer. */
export function bounded(
  name: string,
  value: number,
  limit: number,
  unit: string,
  digits = 1,
): Result {
  const target = { text: `${limit} ${unit} at most`, met: value <= limit };
  return { name, ours: `${value.toFixed(digits)} ${unit}`, peer: '', outcome: '', target };
}

export function median(values: readonly number[]): number {
  return quantile(values, 0.5);
}

export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length * share)] ?? Number.NaN;
}

export function duration(seconds: number): string {
  return seconds < 0.001 ? `${(seconds * 1e6).toFixed(1)} µs` : `${(seconds * 1e3).toFixed(2)} ms`;
}
