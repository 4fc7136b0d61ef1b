/** Files that are slow to make, and so are made once for all the workers of a run. */

import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

let ownFolder: string | undefined;

/** The folder that the test runner names, or else one that lasts as long as this process. */
export function runFolder(): string {
  if (process.env.POSTERN_TEST_RUN_FOLDER) return process.env.POSTERN_TEST_RUN_FOLDER;
  if (!ownFolder) {
    const folder = mkdtempSync(join(tmpdir(), 'postern-run-'));
    process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
    ownFolder = folder;
  }
  return ownFolder;
}

/**
 * Resolves to the folder `name` in the run's folder. The first caller fills it, under a temporary
 * name, while the others wait. If that caller fails or dies, the next one tries.
 */
export async function sharedFolder(
  name: string,
  fill: (folder: string) => Promise<void>,
): Promise<string> {
  const folder = join(runFolder(), name);
  const lock = `${folder}.lock`;
  while (!existsSync(folder)) {
    if (!(await tryLock(lock))) {
      await sleep(100);
      continue;
    }
    try {
      if (existsSync(folder)) break;
      const staged = await mkdtemp(`${folder}-`);
      await fill(staged);
      // Two callers that break a dead one's lock at the same moment both get here.
      await rename(staged, folder).catch((error: unknown) => {
        if (!existsSync(folder)) throw error;
      });
    } finally {
      await rm(lock, { force: true });
    }
  }
  return folder;
}

/** Takes the lock if it is free. A lock whose holder has died is removed, for the next try. */
async function tryLock(lock: string): Promise<boolean> {
  try {
    await writeFile(lock, `${process.pid}`, { flag: 'wx' });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  const holder = Number(await readFile(lock, 'utf8').catch(() => ''));
  if (holder > 0 && !isRunning(holder)) await rm(lock, { force: true });
  return false;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
