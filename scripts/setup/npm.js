import { join } from 'node:path';
import { readIfPresent } from '../lib/files.js';
import { root } from '../lib/paths.js';
import { prependToPath, run } from '../lib/programs.js';
import { say } from '../lib/script.js';

/** @typedef {Record<string, { version?: string, integrity?: string, optional?: boolean }>} Packages */

/** Installs the locked npm packages if they are not all there, and puts their commands on PATH. */
export async function setUpNpmPackages() {
  // npm writes its record of node_modules last, so an interrupted install has none.
  const installed = packagesIn('node_modules/.package-lock.json');
  if (!matchesLock(installed, packagesIn('package-lock.json'))) {
    say('installing npm packages');
    await run(['npm', 'ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund']);
  }
  prependToPath(join(root, 'node_modules/.bin'));
}

/**
 * @param {Packages} installed
 * @param {Packages} locked
 */
export function matchesLock(installed, locked) {
  const paths = new Set([...Object.keys(installed), ...Object.keys(locked)]);
  paths.delete('');
  return [...paths].every((path) => {
    const [have, want] = [installed[path], locked[path]];
    // Optional packages are mostly binaries for other platforms.
    if (!have) return want?.optional === true;
    return have.version === want?.version && have.integrity === want?.integrity;
  });
}

/**
 * @param {string} lockFile
 * @returns {Packages}
 */
function packagesIn(lockFile) {
  return JSON.parse(readIfPresent(join(root, lockFile)) ?? '{}').packages ?? {};
}
