/**
 * Keeps a data folder to one process, for those that trust their own copy of what is in it.
 *
 * Node has no file locks, but LMDB does: it lists a file's readers, and tells the live ones by a lock
 * that the kernel drops when a process ends. So we read an empty database for as long as we run.
 */

import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { open } from 'lmdb';
import { cannotUse } from './errors.js';

export type Unlock = () => Promise<void>;

/** Makes the folder if it is missing. `user` says who would hold the lock, for the error. */
export function lockFolder(folder: string, user: string): Promise<Unlock> {
  return mkdir(folder, { recursive: true, mode: 0o700 })
    .then(() => lock(folder, user))
    .catch(cannotUse(`the data folder ${folder}`));
}

/** Joins the list of readers before reading it, so two that start together never both run. */
async function lock(folder: string, user: string): Promise<Unlock> {
  const database = open({ path: join(folder, 'in-use'), noSubdir: true, overlappingSync: false });
  const reading = database.useReadTransaction();
  const unlock = (): Promise<void> => {
    reading.done();
    return database.close();
  };

  database.readerCheck();
  const readers = database.readerList().match(/^ *\d+/gm) ?? [];
  const other = readers.map(Number).find((pid) => pid !== process.pid);
  if (other === undefined) return unlock;
  await unlock();
  throw new Error(`another ${user} is running on it (process ${other})`);
}
