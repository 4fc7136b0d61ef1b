import { join } from 'node:path';
import { withLock } from '../lib/lock.js';
import { markComplete } from '../lib/partial-mark.js';
import { root } from '../lib/paths.js';
import { together } from '../lib/together.js';
import { buildAddon } from './addon.js';
import { bundle, loadBundleConfigs } from './bundles.js';
import { bundleIfStale, compile } from './steps.js';
import { buildWasm } from './wasm.js';

/** @param {() => Promise<void>} job */
export function withBuildLock(job) {
  return withLock(join(root, 'node_modules/.cache/postern-build.lock'), job);
}

/**
 * Builds only the WebAssembly, whose declarations the type checker needs.
 * @param {string} toolchain the folder of the Rust toolchain
 */
export function buildWasmOnly(toolchain) {
  return withBuildLock(() => buildWasm(toolchain));
}

/**
 * Brings dist up to date in place, since a gate or a test may be running from it. Each step
 * skips what is up to date.
 * @param {string} toolchain the folder of the Rust toolchain
 */
export function build(toolchain) {
  return withBuildLock(() => buildAll(toolchain));
}

/**
 * The same, for a caller that holds the lock.
 * @param {string} toolchain
 */
export async function buildAll(toolchain) {
  await together([buildWasm(toolchain), buildAddon(toolchain)]);
  await compile('tsc');
  await bundleIfStale('bundles', toolchain, async () => bundle(await loadBundleConfigs()));
  markComplete();
}
