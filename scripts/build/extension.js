/** The extension by itself, which is all that the source archive can build. */

import { run } from '../lib/programs.js';
import { Failure } from '../lib/script.js';
import { bundle, loadBundleConfigs } from './bundles.js';

export const XPI_PATH = 'dist/xpi/postern.xpi';

export async function extensionConfig() {
  const config = (await loadBundleConfigs()).find(({ name }) => name === 'extension');
  if (!config) throw new Failure('webpack.config.js has no bundle named "extension"');
  return config;
}

/** Needs the WebAssembly to be built. */
export async function bundleExtension() {
  await run(['tsc']);
  await bundle([await extensionConfig()]);
}
