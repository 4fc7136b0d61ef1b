/** Records of what a build step read and wrote, so that a later build can tell whether to repeat it. */

import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { readIfPresent } from '../lib/files.js';
import { root } from '../lib/paths.js';

/** @typedef {Record<string, string | null>} Hashes by path from the clone; null if there is no file */

export const stampFolder = join(root, 'node_modules/.cache/postern');

/**
 * Contents are compared, since a checkout or a copy changes a file's times.
 * @param {Iterable<string>} paths absolute
 * @returns {Hashes}
 */
export function hashFiles(paths) {
  return Object.fromEntries(Array.from(paths, (path) => [relative(root, path), hashOf(path)]));
}

/**
 * Whether there is a stamp at `path`, it lists all of `required`, and no file in it has changed.
 * @param {string} path
 * @param {string[]} [required] absolute paths
 */
export function isCurrent(path, required = []) {
  const text = readIfPresent(path);
  if (text === undefined) return false;
  /** @type {Hashes} */
  const hashes = JSON.parse(text);
  return (
    required.every((file) => relative(root, file) in hashes) &&
    Object.entries(hashes).every(([file, hash]) => hashOf(join(root, file)) === hash)
  );
}

/**
 * @param {string} path
 * @param {Hashes} hashes
 */
export function writeStamp(path, hashes) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, JSON.stringify(hashes));
  renameSync(`${path}.new`, path);
}

/** @param {string} path */
function hashOf(path) {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return null;
  return createHash('sha256').update(readFileSync(path)).digest('hex');
}
