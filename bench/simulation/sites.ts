/** Sites with a fixed number of workers, and a queue in front of them. */

import type { Simulator } from './simulator.js';

/** Takes one request, and calls back when it has answered. */
export type Site = (done: (outcome: 'answered' | 'failed') => void) => void;

export function pool(
  simulator: Simulator,
  workers: number,
  serviceMs: () => number,
  room = Infinity,
): Site {
  const waiting: Parameters<Site>[0][] = [];
  let busy = 0;
  const serve: Site = (done) => {
    if (busy === workers) {
      if (waiting.length < room) waiting.push(done);
      else simulator.after(1, () => done('failed'));
      return;
    }
    busy += 1;
    simulator.after(serviceMs(), () => {
      busy -= 1;
      const next = waiting.shift();
      if (next) serve(next);
      done('answered');
    });
  };
  return serve;
}

/** Each serves about 100 requests a second. */
export const SITES = {
  even: (simulator) => pool(simulator, 4, () => 40),
  'one worker': (simulator) => pool(simulator, 1, () => 10),
  'a hundred workers': (simulator) => pool(simulator, 100, () => 1000),
  uneven: (simulator) => pool(simulator, 16, () => simulator.exponential(160)),
  'files and pages': (simulator) => pool(simulator, 8, () => (simulator.random() < 0.1 ? 800 : 2)),
  'files apart from pages': (simulator) => {
    const [pages, files] = [pool(simulator, 8, () => 800), pool(simulator, 1000, () => 2)];
    return (done) => (simulator.random() < 0.1 ? pages : files)(done);
  },
} satisfies Record<string, (simulator: Simulator) => Site>;
