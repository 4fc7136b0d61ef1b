import { expect, test } from 'vitest';
import { riskBound, simulateRisk } from '#service/directory/ring/risk.js';
import { seeded } from '../../../../sdk-ts/test/support/fixtures.js';
import { postern } from '../../support/command.js';

const factorial = (n) => (n < 2 ? 1n : BigInt(n) * factorial(n - 1));
const choose = (n, k) => (k > n ? 0n : factorial(n) / (factorial(k) * factorial(n - k)));

/** Tries every way to seat the hostile relays. */
function exactRisk({ relays, hostile, servers, threshold }) {
  const seatings = Array.from({ length: 2 ** relays }, (_, bits) =>
    bits.toString(2).padStart(relays, '0'),
  );
  const count = (seats) => seats.split('1').length - 1;
  const all = seatings.filter((seats) => count(seats) === hostile);
  const isBroken = (seats) =>
    [...seats].some((_, at) => count((seats + seats).slice(at, at + servers)) > threshold);
  return all.filter(isBroken).length / all.length;
}

test.each([
  [4000, 120, 5, 2],
  [4000, 3, 5, 2],
  [4000, 2, 5, 2],
  [100, 30, 8, 5],
  [9, 2, 2, 1],
])("the bound is the paper's formula, for n = %i, a = %i, l = %i, t = %i", (n, a, l, t) => {
  const rings =
    BigInt(a) * choose(a - 1, t) * choose(l - 1, t) * factorial(t) * factorial(n - t - 1);
  const expected = Number((rings * 10n ** 18n) / factorial(n - 1)) / 1e18;
  expect(riskBound({ relays: n, hostile: a, servers: l, threshold: t })).toBeCloseTo(expected, 13);
});

test.each([
  [14, 3, 5, 2],
  [14, 4, 4, 2],
  [12, 2, 2, 1],
  [5, 3, 5, 2],
  [5, 2, 5, 2],
])(
  'the simulation finds the exact risk, for n = %i, a = %i, l = %i, t = %i',
  (relays, hostile, servers, threshold) => {
    const model = { relays, hostile, servers, threshold };
    const draws = new Uint32Array(seeded('risk', 4 * 50_000 * hostile).buffer).values();
    expect(simulateRisk(model, 50_000, () => draws.next().value / 2 ** 32)).toBeCloseTo(
      exactRisk(model),
      2,
    );
    expect(riskBound(model) + 1e-12).toBeGreaterThan(exactRisk(model));
  },
);

test('the command prints both, and names what cannot be', async () => {
  const risk = (flags) => postern(`ring risk --relays 4000 --servers 5 ${flags}`.split(' '));
  const { bound, simulated } = JSON.parse(
    (await risk('--hostile 120 --threshold 2 --json')).stdout,
  );
  expect(bound).toBeCloseTo(0.63236, 4);
  expect(Math.abs(simulated - 0.45)).toBeLessThan(0.03);
  expect((await risk('--hostile 0')).stdout).toBe('bound      0\nsimulated  0 (100000 rings)\n');
  expect(await risk('--hostile 4001')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--relays'),
  });
  expect(await risk('--hostile 9 --threshold 5')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('less than'),
  });
});
