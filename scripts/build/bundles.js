import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from '../lib/paths.js';
import { Failure } from '../lib/script.js';

/** @typedef {import('webpack').Configuration} Configuration */

/** @returns {Promise<Configuration[]>} */
export async function loadBundleConfigs() {
  return (await import(pathToFileURL(join(root, 'webpack.config.js')).href)).default;
}

/**
 * Runs webpack, and returns the paths of the files it made.
 * @param {Configuration[]} configs
 */
export async function bundle(configs) {
  // Imported late: on a fresh clone it is not installed when the script starts.
  const { default: webpack } = await import('webpack');
  /** @type {import('webpack').MultiStats} */
  const result = await new Promise((resolve, reject) => {
    webpack(configs, (error, stats) => (stats ? resolve(stats) : reject(error)));
  });
  if (result.hasErrors() || result.hasWarnings()) console.error(result.toString('errors-warnings'));
  if (result.hasErrors()) throw new Failure('webpack found errors');
  return result.stats.flatMap(({ compilation }) =>
    compilation.getAssets().map(({ name }) => join(compilation.compiler.outputPath, name)),
  );
}
