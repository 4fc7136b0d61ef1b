/**
 * Firefox compiles its own interface in each new profile, which is a third of a launch. This keeps
 * the result for the next. It holds nothing of a page, an add-on or a setting.
 */

import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const FOLDER = 'startupCache';
const CACHES = ['scriptCache.bin', 'scriptCache-child.bin', 'startupCache.8.little'];
/** By the last, Firefox knows that the others are its own version's. */
const FILES = [...CACHES.map((name) => join(FOLDER, name)), 'compatibility.ini'];

let kept: (readonly [string, Buffer])[] | undefined;

/** From a browser that has ended. One that was killed may have written none. */
export async function keepStartupCache(profile: string): Promise<void> {
  const read = async (file: string) => [file, await readFile(join(profile, file))] as const;
  kept ??= await Promise.all(FILES.map(read)).catch(() => undefined);
}

export async function addStartupCache(profile: string): Promise<void> {
  await mkdir(join(profile, FOLDER));
  for (const [file, bytes] of kept ?? []) await writeFile(join(profile, file), bytes);
}
