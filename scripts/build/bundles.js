import { writeFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { listFiles } from '../lib/files.js';
import { dist, root, wasmCore } from '../lib/paths.js';
import { Failure } from '../lib/script.js';
import { NOTICES_FILE, noticesFor, wasmNoticesPath } from './notices.js';
import { addonNotices, writeWasmNotices } from './wasm-notices.js';

/** @typedef {import('webpack').Configuration} Configuration */

const allNotices = join(dist, NOTICES_FILE);

/** @returns {Promise<Configuration[]>} */
export async function loadBundleConfigs() {
  return (await import(pathToFileURL(join(root, 'webpack.config.js')).href)).default;
}

/** Returns a test of whether a path is one that `bundle` may write. */
export async function bundleMatcher() {
  const folders = (await loadBundleConfigs()).map(({ output }) => `${output?.path}${sep}`);
  return (/** @type {string} */ path) =>
    [allNotices, wasmNoticesPath].includes(path) || folders.some((it) => path.startsWith(it));
}

/** What the bundles depend on besides the modules that webpack reports having read. */
export function untrackedBundleInputs() {
  const filesIn = (/** @type {string} */ folder) =>
    listFiles(folder, ['test', 'target', 'node_modules']).map((file) => join(folder, file));
  const settings = ['webpack.config.js', 'package.json', 'package-lock.json'];
  return [
    ...[...settings, 'LICENSE-APACHE', 'LICENSE-MIT'].map((file) => join(root, file)),
    ...filesIn(join(root, 'scripts')),
    // The extension's pages and icons are copied, and the crates decide the licence notices.
    ...filesIn(join(root, 'extension')).filter((file) => !file.endsWith('.ts')),
    ...filesIn(wasmCore).filter((file) => /Cargo\.(toml|lock)$/.test(file)),
  ];
}

/**
 * Runs webpack and gathers the licence notices. Returns the paths that it read and wrote.
 * @param {Configuration[]} configs
 */
export async function bundle(configs) {
  writeWasmNotices();
  const { compilations, read, written } = await runWebpack(configs);
  writeFileSync(allNotices, noticesFor(compilations, addonNotices()));
  return { read, written: [...written, allNotices, wasmNoticesPath] };
}

/**
 * The same without the notices, for which every crate has to be downloaded.
 * @param {Configuration[]} configs
 */
export async function runWebpack(configs) {
  // Imported late: on a fresh clone it is not installed when the script starts.
  const { default: webpack } = await import('webpack');
  /** @type {import('webpack').MultiStats} */
  const result = await new Promise((resolve, reject) => {
    webpack(configs, (error, stats) => (stats ? resolve(stats) : reject(error)));
  });
  if (result.hasErrors() || result.hasWarnings()) console.error(result.toString('errors-warnings'));
  if (result.hasErrors()) throw new Failure('webpack found errors');

  const compilations = result.stats.map(({ compilation }) => compilation);
  const written = compilations.flatMap((compilation) =>
    compilation.getAssets().map(({ name }) => join(compilation.compiler.outputPath, name)),
  );
  const read = compilations.flatMap(({ fileDependencies }) => [...fileDependencies]);
  return { compilations, read, written };
}
