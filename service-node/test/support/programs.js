import { spawnSync } from 'node:child_process';

/** For `describe.skipIf`. The test script names what is skipped, and under CI fails for it. */
export function lacks(program) {
  return spawnSync(program, ['-v']).error !== undefined;
}
