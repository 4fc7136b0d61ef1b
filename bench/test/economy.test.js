import { expect, test } from 'vitest';
import { attack, incomeOf, STRATEGIES, siege } from '../../dist/bench/simulation/economy.js';
import { newPass, SimulatedGate } from '../../dist/bench/simulation/gate.js';
import { SOLVE_MS } from '../../dist/bench/simulation/visitors.js';
import { DEFAULTS } from '../../dist/service-node/gate/settings/schema.js';

const needIn = (gate, lane = 'work') => gate.policy.need(lane, '/article');

test.each(['steady', 'short pulses', 'slowest page'])(
  "against ten cores, %s, a newcomer's page and members stay within their targets",
  (name) => {
    const figures = siege(incomeOf(10), STRATEGIES[name], 120);
    expect(figures.median).toBeGreaterThan(SOLVE_MS / 1000);
    expect(figures.median).toBeLessThan(5);
    expect(figures.p95).toBeLessThan(20);
    expect(figures.members).toBeLessThan(3);
  },
);

test('the rate follows what is spent, spares members, and is gone soon after the spending', () => {
  const needs = [10, 100].map((cores) => {
    const gate = new SimulatedGate(5);
    attack(gate, incomeOf(cores), {
      ...STRATEGIES.steady,
      pulse: { onSeconds: 120, everySeconds: 121 },
    });
    gate.simulator.pass(90);
    const samples = Array.from({ length: 20 }, () => {
      gate.simulator.pass(1);
      return needIn(gate);
    });
    expect(needIn(gate, 'member')).toBe(0);
    // A page is a tenth of what the site serves in a second.
    return samples.reduce((sum, it) => sum + it) / samples.length / (incomeOf(cores) / 10);
  });
  for (const timesTheBound of needs) {
    expect(timesTheBound).toBeGreaterThan(0.8);
    expect(timesTheBound).toBeLessThan(2);
  }

  const gate = new SimulatedGate(5);
  attack(gate, incomeOf(100), {
    ...STRATEGIES.steady,
    pulse: { onSeconds: 60, everySeconds: 120 },
  });
  gate.simulator.pass(170);
  expect(needIn(gate)).toBeGreaterThan(5);
  gate.simulator.pass(40);
  expect(needIn(gate)).toBeLessThan(1);
});

/** The requests that one token buys, one after another. */
function requestsBought(gate, request) {
  const pass = newPass('work');
  let count = 0;
  const ask = () =>
    gate.ask({ ...request, pass }, (outcome) => {
      if (outcome === 'answered') count += 1;
      if (!pass.balance.isUsedUp) ask();
    });
  ask();
  while (!pass.balance.isUsedUp) gate.simulator.pass(10);
  gate.simulator.pass(10);
  return count;
}

test('with nobody bidding a token buys 300 pages however slow, and far more quick files', () => {
  const gate = () => new SimulatedGate(5, { hasFileServer: true }, { mode: 'siege' });
  expect(requestsBought(gate(), { target: '/slow', kind: 'page' })).toBe(DEFAULTS.passRequests);
  expect(requestsBought(gate(), { target: '/file', kind: 'file' })).toBeGreaterThan(20_000);
});

test("the price of a token rises only as sales near a key's cap, and a pinned one never", () => {
  const prices = [{}, { spendsPerKey: 10_000 }, { spendsPerKey: 10_000, price: 7 }].map((given) => {
    const { simulator, policy } = new SimulatedGate(5, {}, given);
    const { market } = policy;
    simulator.repeat(
      () => simulator.exponential((1000 * market.price) / 172),
      () => market.noteSale(1, market.price),
    );
    simulator.pass(600);
    return market.price;
  });
  expect([prices[0], prices[2]]).toEqual([200, 7]);
  expect(prices[1]).toBeGreaterThan(1000);
});

test('old cheap quotes buy only a trickle, and wait behind a better price', () => {
  const { simulator, policy } = new SimulatedGate(5);
  const { market } = policy;
  const buy = (priority, start = () => market.noteSale(1, priority)) =>
    market.sales.enter({ cost: 1, priority, start, turnAway() {} });
  simulator.atRate(86, () => buy(200));
  simulator.pass(120);
  expect(market.sales.turnedAway).toBeGreaterThan(4000);
  expect(market.price).toBeGreaterThan(300);
  let isSold = false;
  buy(market.price, () => {
    isSold = true;
  });
  simulator.pass(0.2);
  expect(isSold).toBe(true);
});
