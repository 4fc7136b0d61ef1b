/** The steps that fill dist with JavaScript. Each skips what is up to date. */

import { chmodSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles, prune } from '../lib/files.js';
import { partialMark } from '../lib/partial-mark.js';
import { dist, posternCommand, root } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { say } from '../lib/script.js';
import { bundleMatcher, untrackedBundleInputs } from './bundles.js';
import { refuseHostPaths } from './host-paths.js';
import { hashFiles, isCurrent, stampFolder, writeStamp } from './stamps.js';

/**
 * @param {string} name of its stamp, which stands for `flags` too
 * @param {string[]} [flags] for tsc
 */
export async function compile(name, flags = []) {
  const stamp = join(stampFolder, `${name}.json`);
  const buildInfo = join(stampFolder, `${name}.tsbuildinfo`);
  // An incremental tsc does not notice an output that was deleted or changed behind its back.
  if (!isCurrent(stamp)) rmSync(buildInfo, { force: true });
  rmSync(stamp, { force: true });

  say('compiling TypeScript');
  await run(['tsc', '--incremental', '--tsBuildInfoFile', buildInfo, ...flags]);
  if (existsSync(posternCommand)) chmodSync(posternCommand, 0o755);
  const outputs = listFiles(dist).filter(isCompiled);
  writeStamp(stamp, hashFiles(outputs.map((file) => join(dist, file))));
}

/**
 * @param {string} name of its stamp
 * @param {string} toolchain
 * @param {() => Promise<{ read: string[], written: string[] }>} bundle
 */
export async function bundleIfStale(name, toolchain, bundle) {
  const stamp = join(stampFolder, `${name}.json`);
  const isBundle = await bundleMatcher();
  // First, or webpack could bundle what a deleted source left behind.
  pruneDist(isBundle);
  const inputs = untrackedBundleInputs();
  const present = listFiles(dist).map((file) => join(dist, file));
  if (isCurrent(stamp, [...inputs, ...present.filter(isBundle)])) return;

  say('bundling for browsers');
  const hashesBefore = hashFiles(inputs);
  const { read, written } = await bundle();
  pruneDist((path) => written.includes(path));
  refuseHostPaths(written, toolchain);
  writeStamp(stamp, { ...hashFiles([...read, ...written]), ...hashesBefore });
}

/**
 * Deletes the files in dist that are neither bundles nor made from a file that still exists.
 * @param {(path: string) => boolean} isBundle
 */
function pruneDist(isBundle) {
  prune(dist, (file) => {
    const path = join(dist, file);
    return (
      path === partialMark || isBundle(path) || isCompiled(file) || existsSync(join(root, file))
    );
  });
}

/**
 * Whether tsc makes `file` from a source that still exists.
 * @param {string} file relative to dist
 */
function isCompiled(file) {
  const source = file.replace(/\.(js|d\.ts)(\.map)?$/, '.ts');
  return source !== file && existsSync(join(root, source));
}
