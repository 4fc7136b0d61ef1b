import { expect, test } from 'vitest';
import { Economy, SPEED } from '../../dist/bench/simulation/economy.js';

function underAttack(cores, { settings, quoteAgeMs } = {}) {
  const economy = new Economy(5, settings);
  economy.attack();
  const stopBuying = economy.buyWith(cores, quoteAgeMs);
  return Object.assign(economy, { stopBuying, market: economy.gate.policy.market });
}

function waitOfNewcomer(economy) {
  let wait;
  economy.arrive((seconds) => {
    wait = seconds;
  });
  while (wait === undefined) economy.simulator.pass(1);
  return wait;
}

test('the price rises with the attacker, stops at the ceiling, and falls back to the floor', () => {
  const economies = [0, 5, 1000].map((cores) => underAttack(cores));
  for (const { simulator } of economies) simulator.pass(300);
  const [idle, some, huge] = economies.map(({ market }) => market.price);
  expect([idle, huge]).toEqual([200, 10_000]);
  expect(some).toBeGreaterThan(400);
  expect(some).toBeLessThan(5000);

  economies[1].stopBuying();
  economies[1].simulator.pass(180);
  expect(economies[1].market.price).toBe(200);
});

test('old cheap quotes buy only a trickle, and wait behind a newcomer', () => {
  const economy = underAttack(100, { quoteAgeMs: 299_000 });
  economy.simulator.pass(120);
  // The attacker has solved for over 10,000 tokens.
  expect(economy.market.sales.turnedAway).toBeGreaterThan(9000);
  const { price } = economy.market;
  expect(price).toBeGreaterThan(200);
  expect(waitOfNewcomer(economy)).toBeLessThan(price / SPEED.browser + 10);
});

test("the price rises on a calm day too, as sales near a key's cap", () => {
  const [roomy, tight] = [2_000_000, 10_000].map((spendsPerKey) => {
    const economy = new Economy(5, { spendsPerKey });
    economy.buyWith(1);
    economy.simulator.pass(600);
    return economy.gate.policy.market.price;
  });
  expect(roomy).toBe(200);
  expect(tight).toBeGreaterThan(1000);
});

test('a pinned price does not move', () => {
  const economy = underAttack(100, { settings: { price: 7 } });
  economy.simulator.pass(5);
  expect(economy.market.price).toBe(7);
});
