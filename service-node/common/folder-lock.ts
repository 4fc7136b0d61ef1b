/**
 * Keeps a data folder to one process, for those that trust their own copy of what is in it.
 *
 * Node has no file locks, but LMDB does: it lists a file's readers, and tells the live ones by a lock
 * that the kernel drops when a process ends. So we read an empty database for as long as we run.
 */

import { join } from 'node:path';
import { open } from 'lmdb';

export type Unlock = () => Promise<void>;

/** Each joins the list before it reads it. Of two that start together both may fail, but not both run. */
export async function lockFolder(folder: string, user: string): Promise<Unlock> {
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
