import { chmodSync, existsSync } from 'node:fs';
import { join, sep } from 'node:path';
import { prune } from '../lib/files.js';
import { withLock } from '../lib/lock.js';
import { dist, posternCommand, root } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { say } from '../lib/script.js';
import { bundle, loadBundleConfigs } from './bundles.js';
import { refuseHostPaths } from './host-paths.js';
import { buildWasm } from './wasm.js';

const buildLock = join(root, 'node_modules/.cache/postern-build.lock');

/**
 * Builds only the WebAssembly, whose declarations the type checker needs.
 * @param {string} toolchain the folder of the Rust toolchain
 */
export function buildWasmOnly(toolchain) {
  return withLock(buildLock, () => buildWasm(toolchain));
}

/**
 * Brings dist up to date in place, since a gate or a test may be running from it.
 * @param {string} toolchain the folder of the Rust toolchain
 */
export async function build(toolchain) {
  await withLock(buildLock, async () => {
    await buildWasm(toolchain);

    say('compiling TypeScript');
    await run(['tsc']);
    if (existsSync(posternCommand)) chmodSync(posternCommand, 0o755);

    say('bundling for browsers');
    const configs = await loadBundleConfigs();
    // Before webpack too, or it could bundle what a deleted source left behind.
    pruneDist((path) => configs.some(({ output }) => path.startsWith(`${output?.path}${sep}`)));
    const bundles = await bundle(configs);
    pruneDist((path) => bundles.includes(path));
    refuseHostPaths(bundles, toolchain);
  });
}

/**
 * Deletes the files in dist that are neither bundles nor made from a file that still exists.
 * @param {(path: string) => boolean} isBundle
 */
function pruneDist(isBundle) {
  prune(dist, (file) => {
    const sources = [file, file.replace(/\.(js|d\.ts)(\.map)?$/, '.ts')];
    return isBundle(join(dist, file)) || sources.some((source) => existsSync(join(root, source)));
  });
}
