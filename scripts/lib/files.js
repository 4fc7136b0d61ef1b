import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';

/**
 * The files below `folder`, as sorted relative paths; none if there is no such folder.
 * @param {string} folder
 * @param {string[]} [skipped] names of folders to leave out, at any depth
 * @returns {string[]}
 */
export function listFiles(folder, skipped = []) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => {
      if (!entry.isDirectory()) return entry.isFile() ? [entry.name] : [];
      if (skipped.includes(entry.name)) return [];
      return listFiles(join(folder, entry.name), skipped).map((file) => join(entry.name, file));
    })
    .sort();
}

/** @param {string} path */
export function readIfPresent(path) {
  return existsSync(path) ? readFileSync(path, 'utf8') : undefined;
}

/**
 * Deletes the files below `folder` that `isWanted` refuses, and the folders this leaves empty.
 * @param {string} folder
 * @param {(file: string) => boolean} isWanted given a path relative to `folder`
 */
export function prune(folder, isWanted) {
  for (const file of listFiles(folder).filter((file) => !isWanted(file))) {
    rmSync(join(folder, file), { force: true });
    for (let parent = dirname(file); parent !== '.'; parent = dirname(parent)) {
      if (readdirSync(join(folder, parent)).length > 0) break;
      rmdirSync(join(folder, parent));
    }
  }
}

/**
 * Makes `target` a copy of `source`. Each changed file is replaced in one step, so that a program
 * running from `target` never reads half of one.
 * @param {string} source
 * @param {string} target
 */
export function mirror(source, target) {
  const files = listFiles(source);
  for (const file of files) {
    const bytes = readFileSync(join(source, file));
    const copy = join(target, file);
    if (existsSync(copy) && bytes.equals(readFileSync(copy))) continue;
    mkdirSync(dirname(copy), { recursive: true });
    writeFileSync(`${copy}.new`, bytes);
    renameSync(`${copy}.new`, copy);
  }
  prune(target, (file) => files.includes(file));
}
