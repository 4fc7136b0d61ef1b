/** Sites with a fixed number of workers, and a queue in front of them. */

import type { World } from './world.js';

/** Takes one request, and calls back when it has answered. */
export type Site = (done: (outcome: 'answered' | 'failed') => void) => void;

export function pool(
  world: World,
  workers: number,
  serviceMs: () => number,
  room = Infinity,
): Site {
  const waiting: Parameters<Site>[0][] = [];
  let busy = 0;
  const serve: Site = (done) => {
    if (busy === workers) {
      if (waiting.length < room) waiting.push(done);
      else world.after(1, () => done('failed'));
      return;
    }
    busy += 1;
    world.after(serviceMs(), () => {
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
  even: (world) => pool(world, 4, () => 40),
  'one worker': (world) => pool(world, 1, () => 10),
  'a hundred workers': (world) => pool(world, 100, () => 1000),
  uneven: (world) => pool(world, 16, () => world.exponential(160)),
  'files and pages': (world) => pool(world, 8, () => (world.random() < 0.1 ? 800 : 2)),
  'files apart from pages': (world) => {
    const [pages, files] = [pool(world, 8, () => 800), pool(world, 1000, () => 2)];
    return (done) => (world.random() < 0.1 ? pages : files)(done);
  },
} satisfies Record<string, (world: World) => Site>;
