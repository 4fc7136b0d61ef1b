/** What the gate's and the directory's LMDB files have in common. */

import { open, type RootDatabase } from 'lmdb';

/** The library takes this, though its types do not say so. */
export const PRIVATE: object = { permissionsMode: 0o600 };

/**
 * Makes the file if it is missing, with `initial` in the table "meta". Refuses another format, which
 * is "version" there.
 */
export function openLmdb(
  path: string,
  format: number,
  initial: Record<string, number> = {},
): RootDatabase {
  const root = open({
    path,
    noSubdir: true,
    // So a commit resolves only once it is on disk.
    overlappingSync: false,
    // Such a batch has a promise that nobody can catch, so a full disk would end the process.
    eventTurnBatching: false,
    ...PRIVATE,
  });
  const meta = root.openDB<number, string>({ name: 'meta' });
  const version = meta.get('version');
  if (version === undefined) {
    root.transactionSync(() => {
      if (meta.get('version') !== undefined) return;
      for (const entry of Object.entries({ ...initial, version: format })) meta.putSync(...entry);
    });
  } else if (version !== format) {
    void root.close();
    throw new Error(`it has format ${version}, and this Postern reads format ${format}`);
  }
  return root;
}

export async function committed<Result>(transaction: Promise<Result>): Promise<Result> {
  try {
    return await transaction;
  } catch (error) {
    // The library puts the cause in a second rejected promise, fatal if nobody awaits it.
    await (error as { commitError?: Promise<never> }).commitError;
    throw error;
  }
}
