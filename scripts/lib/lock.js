import { mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { say } from './script.js';

/**
 * Runs `job` while no other script holds the lock at `path`. The lock is a symbolic link to its
 * holder's process id, which is made in one step; a dead holder's lock is taken over.
 * @template T
 * @param {string} path
 * @param {() => Promise<T>} job
 */
export async function withLock(path, job) {
  mkdirSync(dirname(path), { recursive: true });
  let announced = false;
  while (failsWith(() => symlinkSync(String(process.pid), path), 'EEXIST')) {
    let holder = 0;
    if (failsWith(() => (holder = Number(readlinkSync(path))), 'ENOENT')) continue;
    if (!isAnotherLiveProcess(holder)) {
      rmSync(path, { force: true });
      continue;
    }
    if (!announced) say(`waiting for process ${holder}, which holds ${path}`);
    announced = true;
    await sleep(200);
  }
  try {
    return await job();
  } finally {
    rmSync(path, { force: true });
  }
}

/** @param {number} pid */
function isAnotherLiveProcess(pid) {
  return pid !== process.pid && !failsWith(() => process.kill(pid, 0), 'ESRCH', 'EPERM');
}

/**
 * Whether `action` fails with one of `codes`; any other error is thrown.
 * @param {() => unknown} action
 * @param {...string} codes
 */
function failsWith(action, ...codes) {
  try {
    action();
    return false;
  } catch (error) {
    if (codes.includes(/** @type {NodeJS.ErrnoException} */ (error).code ?? '')) return true;
    throw error;
  }
}
