/** Writes the host's files so that a crash leaves the old one or the new, and a record can undo it. */

import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, link, mkdir, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { cannot, codeOf } from '../../common/errors.js';
import { run } from './commands.js';

export interface NewFile {
  path: string;
  text: string;
  mode: number;
}

export const digestOf = (content: string | Buffer): string =>
  createHash('sha256').update(content).digest('hex');

/** Tor's `%include` passes over a name that begins with a dot. */
const draftOf = (path: string): string => join(dirname(path), `.${basename(path)}.postern-draft`);

export function removeDraftOf(path: string): Promise<void> {
  return rm(draftOf(path), { force: true });
}

/** Fails if the file is there. Its owner is root. */
export async function createFile({ path, text, mode }: NewFile, gid = 0): Promise<void> {
  const draft = draftOf(path);
  const create = async (): Promise<void> => {
    for (const folder of missingFoldersOf(path))
      await mkdir(folder).then(() => chmod(folder, 0o755));
    await removeDraftOf(path);
    const file = await open(draft, 'wx', 0o600);
    try {
      await file.writeFile(text);
      await file.chown(0, gid);
      await file.chmod(mode);
      await file.sync();
    } finally {
      await file.close();
    }
    await link(draft, path);
    await syncFolderOf(path);
  };
  await create()
    .finally(() => removeDraftOf(path))
    .catch(cannot(`write ${path}`));
}

/** Keeps the links to the file, its owner, its mode, its ACL and its security label. */
export async function rewriteFile(given: string, content: Buffer): Promise<void> {
  const path = await realpath(given);
  const draft = draftOf(path);
  const replace = async (): Promise<void> => {
    await removeDraftOf(path);
    await run(['cp', '-a', path, draft]);
    await overwrite(draft, content);
    // A file with several names, or one that is mounted into a container, cannot be swapped.
    if ((await stat(path)).nlink > 1) return overwrite(path, content);
    await rename(draft, path).catch((error: unknown) => {
      if (codeOf(error) !== 'EBUSY') throw error;
      return overwrite(path, content);
    });
    await syncFolderOf(path);
  };
  await replace()
    .finally(() => removeDraftOf(path).catch(() => {}))
    .catch(cannot(`write ${path}`));
}

async function overwrite(path: string, content: Buffer): Promise<void> {
  const file = await open(path, 'r+');
  try {
    await file.writeFile(content);
    await file.truncate(content.length);
    await file.sync();
  } finally {
    await file.close();
  }
}

export async function syncFolderOf(path: string): Promise<void> {
  const folder = await open(dirname(path), 'r');
  await folder.sync().finally(() => folder.close());
}

/** Those that would have to be made for `path`, outermost first. */
export function missingFoldersOf(path: string): string[] {
  const folder = dirname(path);
  return existsSync(folder) ? [] : [...missingFoldersOf(folder), folder];
}
