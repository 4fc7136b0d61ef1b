import { execFile } from 'node:child_process';
import { access, constants } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';

const AUDIT = fileURLToPath(new URL('./lmdb-audit.js', import.meta.url));
/** Damage can also send LMDB round in circles. */
const AUDIT_MS = 120_000;

/** What is wrong with an LMDB file. It is read in another process, since damage crashes its reader. */
export async function flawIn(path: string, format: number): Promise<string | undefined> {
  if (!(await exists(path))) return undefined;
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

/** Throws if the file is there but closed to us, which is not damage. */
async function exists(path: string): Promise<boolean> {
  try {
    await access(path, constants.R_OK | constants.W_OK);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return false;
    throw error;
  }
}
