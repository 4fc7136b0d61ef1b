/** What a newcomer meets, by the attacker's means. All of it is simulated. */

import { quantile, type Result } from '../measure.js';
import { Economy } from './economy.js';

const CORES = [1, 10, 100, 1000];
const [DAY, SETTLING, OBSERVED] = [86_400, 600, 1800];

export async function* simulatedAttackers(): AsyncGenerator<Result> {
  for (const hasStocked of [false, true]) {
    for (const cores of CORES) yield siegeBy(cores, hasStocked);
  }
}

function siegeBy(cores: number, hasStocked: boolean): Result {
  const economy = new Economy(cores);
  const { simulator, gate } = economy;
  economy.buyWith(cores);
  const ordinary = gate.traffic(1, { queueClass: 'stranger', canAnswer: true });
  if (hasStocked) simulator.pass(DAY);
  ordinary.stop();
  const stocked = economy.stock;

  economy.attack();
  simulator.pass(SETTLING);
  const [waits, prices]: [number[], number[]] = [[], []];
  const members = gate.traffic(10, { queueClass: 'member' });
  const stockBefore = economy.stock;
  const stop = simulator.atRate(0.1, () => {
    prices.push(gate.policy.market.price);
    economy.arrive((seconds) => waits.push(seconds));
  });
  simulator.pass(OBSERVED);
  const spentEachHour = ((stockBefore - economy.stock) * 3600) / OBSERVED;
  stop();
  simulator.pass(2 * SETTLING);

  const seconds = (share: number): string => {
    const wait = quantile(waits, share);
    return Number.isFinite(wait) ? `${wait.toFixed(1)} s` : 'over 10 minutes';
  };
  const lasts =
    spentEachHour > 0 ? `${(stocked / spentEachHour).toFixed(0)} hours` : 'indefinitely';
  return {
    name: `Simulated: ${cores} ${cores === 1 ? 'core' : 'cores'}${hasStocked ? ', after buying for a day' : ''}`,
    ours: `newcomer waits ${seconds(0.5)}, p95 ${seconds(0.95)}`,
    peer: `price ${quantile(prices, 0.5)}${hasStocked ? `; ${stocked} tokens last ${lasts}` : ''}`,
    outcome: `members' p99 ${quantile(members.latencies, 0.99).toFixed(0)} ms`,
  };
}
