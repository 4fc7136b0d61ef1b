import { readFileSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { cargoHome, dist, root, wasmCore } from '../lib/paths.js';
import { Failure } from '../lib/script.js';

// Panic messages and bundlers embed the paths of source files. Served to visitors, such a path
// could give away the user name, and so the identity, of an onion site's operator.

export const NEUTRAL_NAMES = { clone: 'postern', cargoHome: 'cargo', toolchain: 'rust' };

/**
 * Flags that make rustc write neutral names for this machine's folders.
 * @param {string} toolchain
 */
export function remapFlags(toolchain) {
  const names = Object.entries({
    [NEUTRAL_NAMES.clone]: root,
    [NEUTRAL_NAMES.cargoHome]: cargoHome,
    [NEUTRAL_NAMES.toolchain]: toolchain,
  });
  // Where one folder holds another, rustc takes the last flag that matches.
  names.sort(([, a], [, b]) => a.length - b.length);
  return names.map(([name, folder]) => `--remap-path-prefix=${folder}=${name}`);
}

/**
 * Throws if any of `files` names one of this machine's folders, having deleted those that do so
 * that a gate started after the failed build cannot serve them.
 * @param {string[]} files
 * @param {string} toolchain
 */
export function refuseHostPaths(files, toolchain) {
  // Subfolders, because a clone at /src would otherwise match every crate's own paths.
  const hostPaths = [
    wasmCore,
    dist,
    join(root, 'node_modules'),
    join(cargoHome, 'registry'),
    join(toolchain, 'lib'),
    join(homedir(), '/'),
  ].filter((path) => path !== '/');
  const leaks = files.flatMap((file) => {
    const bytes = readFileSync(file);
    const found = hostPaths.find((path) => bytes.includes(path) || bytes.includes(encodeURI(path)));
    if (!found) return [];
    rmSync(file);
    return [`deleted ${file}, which would show visitors this machine's path ${found}`];
  });
  if (leaks.length > 0) throw new Failure(leaks.join('\n'));
}
