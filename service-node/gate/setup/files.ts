/** Writes the host's files so that a crash leaves the old one or the new, and a record can undo it. */

import { createHash } from 'node:crypto';
import { constants, existsSync } from 'node:fs';
import { chmod, type FileHandle, link, mkdir, open, readlink, rename, rm } from 'node:fs/promises';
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

/**
 * Keeps the links to the file, its owner, its mode, its ACL and its security label. `path` is a
 * real path. Tor's user may own its folder and swap in a link, so nothing is opened by name twice.
 */
export async function rewriteFile(path: string, content: Buffer): Promise<void> {
  const opened: FileHandle[] = [];
  const hold = async (name: string, flags: string | number): Promise<FileHandle> => {
    const handle = await open(name, flags, 0o600);
    opened.push(handle);
    return handle;
  };
  const replace = async (): Promise<void> => {
    const folder = await hold(dirname(path), constants.O_DIRECTORY);
    const name = join(pathOf(folder), basename(path));
    if ((await readlink(pathOf(folder))) !== dirname(path)) {
      throw new Error('its folder has become a link');
    }
    const file = await hold(name, constants.O_NOFOLLOW);
    const inPlace = async () => overwrite(await hold(pathOf(file), 'r+'), content);
    // A file with several names, or one that is mounted into a container, cannot be swapped.
    if ((await file.stat()).nlink > 1) return inPlace();
    await removeDraftOf(name);
    try {
      const draft = await hold(draftOf(name), 'wx');
      await run(['cp', '--attributes-only', '--preserve=all', pathOf(file), pathOf(draft)]);
      await overwrite(draft, content);
      await rename(draftOf(name), name).catch((error: unknown) => {
        if (codeOf(error) !== 'EBUSY') throw error;
        return inPlace();
      });
      await folder.sync();
    } finally {
      await removeDraftOf(name).catch(() => {});
    }
  };
  await replace()
    .finally(() => Promise.all(opened.map((handle) => handle.close())))
    .catch(cannot(`write ${path}`));
}

/** Names what is open, wherever it has been moved since. */
const pathOf = ({ fd }: FileHandle): string => `/proc/${process.pid}/fd/${fd}`;

async function overwrite(file: FileHandle, content: Buffer): Promise<void> {
  await file.writeFile(content);
  await file.truncate(content.length);
  await file.sync();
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
