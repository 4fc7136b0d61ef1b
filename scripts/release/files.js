/** Filling the folders that become archives. */

import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { listFiles } from '../lib/files.js';
import { root } from '../lib/paths.js';

export const EXECUTABLE = 0o755;

/**
 * Writes a file, with a mode that the umask has no say in.
 * @param {string} path
 * @param {string | Uint8Array} content
 */
export function put(path, content, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  chmodSync(path, mode);
}

/**
 * @param {string} path
 * @param {string} target
 */
export function link(path, target) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

/**
 * Copies the files that `isWanted`. Only a program that could be run can be run afterwards.
 * @param {string} from
 * @param {string} to
 * @param {(file: string) => boolean} [isWanted]
 */
export function copyFiles(from, to, isWanted = () => true) {
  for (const file of listFiles(from).filter(isWanted)) {
    const isProgram = statSync(join(from, file)).mode & 0o100 && !file.endsWith('.node');
    put(join(to, file), readFileSync(join(from, file)), isProgram ? EXECUTABLE : undefined);
  }
}

/**
 * Gives `folder` and every folder in it the usual mode, whatever the umask was.
 * @param {string} folder
 */
export function openFolders(folder) {
  chmodSync(folder, 0o755);
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) openFolders(join(folder, entry.name));
  }
}

/** @param {string} name a file in packaging/ */
export function packagingFile(name) {
  return readFileSync(join(root, 'packaging', name), 'utf8');
}

/** @param {string} folder */
export function manifestIn(folder) {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
}
