import { chmodSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles, prune } from '../lib/files.js';
import { withLock } from '../lib/lock.js';
import { dist, posternCommand, root } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { say } from '../lib/script.js';
import { bundle, bundleMatcher, loadBundleConfigs, untrackedBundleInputs } from './bundles.js';
import { refuseHostPaths } from './host-paths.js';
import { hashFiles, isCurrent, stampFolder, writeStamp } from './stamps.js';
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
 * Brings dist up to date in place, since a gate or a test may be running from it. Each step
 * skips what is up to date.
 * @param {string} toolchain the folder of the Rust toolchain
 */
export async function build(toolchain) {
  await withLock(buildLock, async () => {
    await buildWasm(toolchain);
    await compile();
    await bundleIfStale(toolchain);
  });
}

async function compile() {
  const stamp = join(stampFolder, 'tsc.json');
  const buildInfo = join(stampFolder, 'tsc.tsbuildinfo');
  // An incremental tsc does not notice an output that was deleted or changed behind its back.
  if (!isCurrent(stamp)) rmSync(buildInfo, { force: true });
  rmSync(stamp, { force: true });

  say('compiling TypeScript');
  await run(['tsc', '--incremental', '--tsBuildInfoFile', buildInfo]);
  if (existsSync(posternCommand)) chmodSync(posternCommand, 0o755);
  const outputs = listFiles(dist).filter(isCompiled);
  writeStamp(stamp, hashFiles(outputs.map((file) => join(dist, file))));
}

/** @param {string} toolchain */
async function bundleIfStale(toolchain) {
  const stamp = join(stampFolder, 'bundles.json');
  const isBundle = await bundleMatcher();
  // First, or webpack could bundle what a deleted source left behind.
  pruneDist(isBundle);
  const inputs = untrackedBundleInputs();
  const present = listFiles(dist).map((file) => join(dist, file));
  if (isCurrent(stamp, [...inputs, ...present.filter(isBundle)])) return;

  say('bundling for browsers');
  const hashesBefore = hashFiles(inputs);
  const { read, written } = await bundle(await loadBundleConfigs());
  pruneDist((path) => written.includes(path));
  refuseHostPaths(written, toolchain);
  writeStamp(stamp, { ...hashFiles([...read, ...written]), ...hashesBefore });
}

/**
 * Deletes the files in dist that are neither bundles nor made from a file that still exists.
 * @param {(path: string) => boolean} isBundle
 */
function pruneDist(isBundle) {
  prune(
    dist,
    (file) => isBundle(join(dist, file)) || isCompiled(file) || existsSync(join(root, file)),
  );
}

/**
 * Whether tsc makes `file` from a source that still exists.
 * @param {string} file relative to dist
 */
function isCompiled(file) {
  const source = file.replace(/\.(js|d\.ts)(\.map)?$/, '.ts');
  return source !== file && existsSync(join(root, source));
}
