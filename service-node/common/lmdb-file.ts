/** What the gate's and the directory's LMDB files have in common. */

import { execFile } from 'node:child_process';
import { access, constants } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { open, type RootDatabase } from 'lmdb';
import { ignoring, NewerFormatError } from './errors.js';

/** The library takes this, though its types do not say so. */
export const PRIVATE: object = { permissionsMode: 0o600 };
const AUDIT = fileURLToPath(new URL('./lmdb-audit.js', import.meta.url));
/** Damage can also make LMDB loop for ever. */
const AUDIT_MS = 120_000;

/**
 * Makes the file if it is missing, with `initial` in the table "meta". Refuses another format, which
 * is "version" there.
 */
export function openLmdb(
  path: string,
  format: number,
  { initial = {}, ...settings }: { initial?: Record<string, number>; mapSize?: number } = {},
): RootDatabase {
  const root = open({
    path,
    noSubdir: true,
    // So a commit resolves only once it is on disk.
    overlappingSync: false,
    // Such a batch has a promise that nobody can catch, so a full disk would end the process.
    eventTurnBatching: false,
    ...PRIVATE,
    ...settings,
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
    throw new NewerFormatError(version, format);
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

/** Throws, with `advice`, if an LMDB file is damaged. It is read in another process, since damage crashes its reader. */
export async function refuseDamaged(path: string, format: number, advice: string): Promise<void> {
  // A file that we may not read or write is reported as such, and not as damaged.
  const accessible = access(path, constants.R_OK | constants.W_OK);
  const isThere = await accessible.then(() => true, ignoring('ENOENT'));
  const flaw = isThere && (await flawIn(path, format));
  if (flaw) throw new Error(`it is damaged (${flaw}). ${advice}`);
}

function flawIn(path: string, format: number): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [AUDIT, path, `${format}`], { timeout: AUDIT_MS }, (error, flaw) => {
      if (error === null) resolve(undefined);
      else if (flaw !== '') resolve(flaw);
      else if (error.killed || /^SIG(BUS|SEGV|ABRT|FPE|ILL|TRAP)$/.test(error.signal ?? ''))
        resolve('it cannot be read to the end');
      else reject(new Error(`it could not be checked (${error.signal ?? error.code})`));
    });
  });
}
