/** The thread that all of a drill's clients run on, so that the gate has its own. */

import { parentPort } from 'node:worker_threads';
import { type Effort, watchEffort } from '../effort.js';
import { look, press } from './measure.js';
import { round } from './round.js';

const TASKS = { look, press, round };

export type Task = keyof typeof TASKS;
export type Order<Name extends Task> = Parameters<(typeof TASKS)[Name]>[0];
export type Result<Name extends Task> = Awaited<ReturnType<(typeof TASKS)[Name]>>;
export interface Done<Name extends Task> {
  result: Result<Name>;
  effort: Effort;
}

parentPort?.on('message', async ({ task, order }: { task: Task; order: never }) => {
  const stopWatching = watchEffort();
  const result = await TASKS[task](order);
  parentPort?.postMessage({ result, effort: stopWatching() });
});
