import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { dist, root } from '../lib/paths.js';
import { Failure } from '../lib/script.js';
import { NOTICES_FILE, noticesFor, wasmNoticesPath } from './notices.js';
import { writeWasmNotices } from './wasm-notices.js';

/** @typedef {import('webpack').Configuration} Configuration */

/** @returns {Promise<Configuration[]>} */
export async function loadBundleConfigs() {
  return (await import(pathToFileURL(join(root, 'webpack.config.js')).href)).default;
}

/**
 * Runs webpack and gathers the licence notices. Returns the paths of the files made.
 * @param {Configuration[]} configs
 */
export async function bundle(configs) {
  writeWasmNotices();
  // Imported late: on a fresh clone it is not installed when the script starts.
  const { default: webpack } = await import('webpack');
  /** @type {import('webpack').MultiStats} */
  const result = await new Promise((resolve, reject) => {
    webpack(configs, (error, stats) => (stats ? resolve(stats) : reject(error)));
  });
  if (result.hasErrors() || result.hasWarnings()) console.error(result.toString('errors-warnings'));
  if (result.hasErrors()) throw new Failure('webpack found errors');

  const compilations = result.stats.map(({ compilation }) => compilation);
  const allNotices = join(dist, NOTICES_FILE);
  writeFileSync(allNotices, noticesFor(compilations));
  const bundles = compilations.flatMap((compilation) =>
    compilation.getAssets().map(({ name }) => join(compilation.compiler.outputPath, name)),
  );
  return [...bundles, allNotices, wasmNoticesPath];
}
