/** Loads that measure the site. They go through a gate in open mode, which holds nothing back. */

import { RAMP } from '../plan.js';
import { type Entrance, onCircuit } from './circuit.js';
import { type Load, loadPage, type Trouble } from './page.js';

export interface Look {
  entrance: Entrance;
  path: string;
  answerMs: number;
}

/** One page load, with its time. */
export function look({ entrance, path, answerMs }: Look): Promise<Load & { ms: number }> {
  const began = performance.now();
  return onCircuit(entrance, answerMs, async (circuit) => {
    const load = await loadPage(circuit, path);
    return { ...load, ms: performance.now() - began };
  });
}

export interface Pressed {
  served: number;
  failed: number;
  ms: number;
  /** The first. */
  trouble?: Trouble | undefined;
}

/** Keeps `atOnce` loads open for `ms`, and waits for the last. A client stops at its first failure. */
export async function press(order: Look & { atOnce: number; ms: number }): Promise<Pressed> {
  const { entrance, path, answerMs, atOnce, ms } = order;
  const began = performance.now();
  const pressed: Pressed = { served: 0, failed: 0, ms: 0 };
  let left = RAMP.requestsInStep;
  const client = (): Promise<void> =>
    onCircuit(entrance, ms + answerMs, async (circuit) => {
      while (performance.now() - began < ms && left-- > 0) {
        const { trouble } = await loadPage(circuit, path);
        pressed[trouble ? 'failed' : 'served'] += 1;
        pressed.trouble ??= trouble;
        if (trouble) return;
      }
    });
  await Promise.all(Array.from({ length: atOnce }, client));
  return { ...pressed, ms: performance.now() - began };
}
