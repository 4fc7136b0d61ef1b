/** Marks a dist that holds only what the demo needs. The mark is also what keeps npm from packing it. */

import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dist } from './paths.js';

export const partialMark = join(dist, '.npmignore');

export function markPartial() {
  mkdirSync(dist, { recursive: true });
  writeFileSync(partialMark, '# Only the demo is built. `npm run build` adds the rest.\n*\n');
}

export function markComplete() {
  rmSync(partialMark, { force: true });
}

export function isPartial() {
  return existsSync(partialMark);
}
