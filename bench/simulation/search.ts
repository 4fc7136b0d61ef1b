/** A seeded search for a load, or a mixture of two, that keeps honest visitors out of some site. */

import { EFFORT_PER_SECOND } from '../../service-node/gate/solver-speeds.js';
import { type Load, type Trial, trial } from './loads.js';
import { Simulator } from './simulator.js';

export interface Finding {
  seed: number;
  trial: Trial;
  served: Record<'member' | 'holder', number>;
}

/** Visitors come once the site has had time to finish what the load's first moments got in. */
const OBSERVED: [number, number] = [90, 330];
export const WINS_BELOW = 0.9;

export function randomTrial(seed: number): Trial {
  const simulator = new Simulator(seed);
  const pick = <Item>(...items: [Item, ...Item[]]): Item =>
    items[Math.floor(simulator.random() * items.length)] ?? items[0];
  const load = (): Load => {
    const target = pick(
      '/article',
      '/slow',
      '/article?slow',
      '/events',
      '/upload',
      '/hang',
      '/poll?1000',
    );
    const isEndless = /events|upload|hang/.test(target);
    return {
      target,
      open: pick(8, 40, 200),
      circuits: pick(1, 5, 40, 0),
      kind: pick('other', 'file', 'page'),
      ...pick(
        {},
        {},
        { tokensPerSecond: 0.1 },
        { tokensPerSecond: EFFORT_PER_SECOND.attackerCore / 200 },
      ),
      ...pick({}, {}, { varies: true }),
      ...pick({}, {}, {}, { stayMs: isEndless ? 4000 : 100 }),
      ...pick({}, {}, {}, { decoy: pick('/poll?1000', '/article') }),
      ...pick({}, {}, {}, { restSeconds: 70 }),
      ...pick({}, {}, {}, {}, { finishSeconds: 30 }),
    };
  };
  const shape = {
    workers: pick(2, 5, 8, 32),
    pageMs: pick(40, 200),
    slowMs: pick(2000, 2000, 8000, 30_000),
    timing: pick('even', 'even', 'uneven'),
    hasFileServer: pick(false, false, true),
    streamsHoldWorker: pick(true, true, false),
    ...pick({}, {}, { fileMs: 20 }, { answersMissing: true }),
  } as const;
  return {
    shape,
    loads: pick([load()], [load(), load()]),
    isWarm: shape.hasFileServer || pick(true, false),
  };
}

export function tryLoad(seed: number): Finding {
  const chosen = randomTrial(seed);
  return { seed, trial: chosen, served: trial(chosen, OBSERVED, seed) };
}

export function wins({ served }: Finding): boolean {
  return Math.min(served.member, served.holder) < WINS_BELOW;
}

/** Work counts most, then circuits, then connections. */
export function costOf({ loads }: Trial): number {
  const cost = ({ tokensPerSecond = 0, circuits, open }: Load): number =>
    1e6 * tokensPerSecond + 100 * (circuits || 2 * open) + open;
  return loads.reduce((sum, load) => sum + cost(load), 0);
}
