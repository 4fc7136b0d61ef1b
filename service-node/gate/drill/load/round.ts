/** One flood, with honest visitors in it. It lasts until the last of them has an outcome. */

import { sleep } from '../../../../sdk-ts/common/async.js';
import { type FloodOrder, type FloodTally, flood } from './flood.js';
import { type Arrival, type Visit, visit } from './visitors.js';

export interface RoundOrder extends FloodOrder {
  arrivals: Arrival[];
  /** The flood's least length. Nobody arrives later. */
  ms: number;
}

export interface Round {
  tally: FloodTally;
  visits: Visit[];
  ms: number;
}

export async function round(order: RoundOrder): Promise<Round> {
  const began = performance.now();
  const elapsed = (): number => performance.now() - began;
  const visits: Visit[] = [];
  const arrive = async (arrival: Arrival): Promise<void> => {
    await sleep(Math.max(0, arrival.atMs - elapsed()));
    visits.push(await visit(order.entrance, arrival));
  };
  // Two at once would share this machine's cores, and each would seem slow.
  const newcomers = async (): Promise<void> => {
    for (const arrival of order.arrivals.filter(({ kind }) => kind === 'newcomer')) {
      if (elapsed() < order.ms) await arrive(arrival);
    }
  };
  const others = order.arrivals.filter(({ kind }) => kind !== 'newcomer');

  const ending = new AbortController();
  const visiting = Promise.all([sleep(order.ms), newcomers(), ...others.map(arrive)]);
  const [tally] = await Promise.all([
    flood(order, ending.signal),
    visiting.finally(() => ending.abort()),
  ]);
  return { tally, visits, ms: elapsed() };
}
