import { randomBytes } from 'node:crypto';
import { open, rm } from 'node:fs/promises';

/**
 * Writes a file that only its owner can read, whole or not at all. `place` moves the finished draft
 * to `path`: `rename` replaces what is there, and `link` fails with EEXIST.
 */
export async function writePrivateFile(
  path: string,
  text: string,
  place: (draft: string, path: string) => Promise<void>,
): Promise<void> {
  const draft = `${path}.${randomBytes(6).toString('hex')}`;
  const file = await open(draft, 'wx', 0o600);
  try {
    // The umask may have taken the owner's rights too. Some file systems have no modes to set.
    await file.chmod(0o600).catch(() => {});
    await file.writeFile(text);
    await file.sync();
    await place(draft, path);
  } finally {
    await file.close();
    await rm(draft, { force: true });
  }
}
