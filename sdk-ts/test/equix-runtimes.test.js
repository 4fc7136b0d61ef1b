import { afterEach, expect, test, vi } from 'vitest';
import { solveAtBestSpeed } from '#sdk/equix/runtimes.js';
import { loadSolver } from '#sdk/equix/solver.js';
import { loadEquix } from '#sdk/equix/verifier.js';

const { Prover, Runtime } = await loadSolver();
const { Verdict, verifyProof } = await loadEquix();
const TICK_MS = 1000 / 60;
const PREFIX = new Uint8Array(80);

afterEach(() => vi.restoreAllMocks());

/** Solves until `endMs` on a clock like Tor Browser's, and returns each runtime's share of the time. */
function sharesOf(prover, costs, endMs, solve = () => {}) {
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => Math.floor(now / TICK_MS) * TICK_MS);
  const shares = { Wide: 0, Compiled: 0, Interpreted: 0 };
  let prepared = prover.runtime;
  const step = () => {
    const name = Runtime[prepared];
    now += solve(now) ?? 0;
    prepared = prover.runtime;
    now += costs[name];
    shares[name] += costs[name] / endMs;
    if (now >= endMs) throw new Error('ended');
  };
  expect(() => solveAtBestSpeed(prover, step)).toThrow('ended');
  return shares;
}

test.each([
  ['Wide', { Wide: 10, Compiled: 12, Interpreted: 20 }],
  ['Compiled', { Wide: 17, Compiled: 12, Interpreted: 20 }],
  ['Interpreted', { Wide: 45, Compiled: 55, Interpreted: 19 }],
])('long work is done by the fastest runtime: %s', (name, costs) => {
  expect(sharesOf({ runtime: Runtime.Wide }, costs, 120_000)[name]).toBeGreaterThan(0.9);
});

test('a stall in a trial does not hand the work to a slower runtime', () => {
  const costs = { Wide: 10, Compiled: 12, Interpreted: 30 };
  const stall = (now) => (now === 5050 ? 400 : 0);
  expect(sharesOf({ runtime: Runtime.Wide }, costs, 30_000, stall).Wide).toBeGreaterThan(0.9);
});

test('work at the default price spends no time on trials', () => {
  const costs = { Wide: 20, Compiled: 24, Interpreted: 40 };
  const shares = sharesOf({ runtime: Runtime.Wide }, costs, 4000);
  expect(shares).toMatchObject({ Compiled: 0, Interpreted: 0 });
});

test('a real prover changes runtime, and loses no nonce by it', () => {
  const start = (runtime) => new Prover(runtime, PREFIX, new Uint8Array(16), 1);
  const [prover, steady, reports] = [start(Runtime.Wide), start(Runtime.Compiled), []];
  const costs = { Wide: 1000, Compiled: 1000, Interpreted: 300 };
  const shares = sharesOf(prover, costs, 60_000, () => void reports.push(prover.step()));
  expect(shares.Interpreted).toBeGreaterThan(0.2);
  expect(reports).toEqual(reports.map(() => steady.step()));
  const proof = reports.findLast((it) => it.length > 0).slice(0, 32);
  expect(verifyProof(PREFIX, 1, proof)).toBe(Verdict.Ok);
});
