/** The files of the clone that building the extension reads. */

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { listFiles } from '../lib/files.js';
import { root, wasmCore } from '../lib/paths.js';
import { outputOf } from '../lib/programs.js';
import { Failure } from '../lib/script.js';
import { extensionConfig } from './extension.js';
import { copiedFiles } from './xpi.js';

export const BUILD_SCRIPT = 'scripts/build-extension.js';

const SETTINGS = [
  '.npmrc',
  'LICENSE-APACHE',
  'LICENSE-MIT',
  'package-lock.json',
  'package.json',
  'tsconfig.json',
  'wasm-core/Cargo.lock',
  'wasm-core/Cargo.toml',
  'wasm-core/bindgen/Cargo.lock',
];
/** What `#platform` stands for: tsc reads the first, and webpack the second. */
const PLATFORMS = ['sdk-ts/platform/node.js', 'sdk-ts/platform/web.js'];
/** Workers are named by a URL. */
const RELATIVE_IMPORT = /\b(?:from|import|import\(|new URL\()\s*'(\.\.?\/[^']+\.js)'/g;

/** Paths from the root of the clone, sorted. */
export async function sourceFiles() {
  const { entry = {}, plugins = [] } = await extensionConfig();
  const entries = [BUILD_SCRIPT, 'webpack.config.js', ...PLATFORMS, ...Object.values(entry).flat()];
  const files = [...SETTINGS, ...withImports(entries), ...copiedFiles(plugins), ...crateFiles()];
  return [...new Set(files)].sort();
}

/** @param {string[]} entries by the names that they have once compiled */
function withImports(entries) {
  const files = new Set(entries.map((entry) => sourceOf(join(entry))));
  // Iterating over a Set also visits what is added on the way.
  for (const file of files) {
    for (const [, path = ''] of readFileSync(join(root, file), 'utf8').matchAll(RELATIVE_IMPORT)) {
      const imported = join(dirname(file), path);
      if (!imported.startsWith('wasm-core/pkg/')) files.add(sourceOf(imported));
    }
  }
  return files;
}

/** @param {string} file */
function sourceOf(file) {
  const typescript = file.replace(/\.js$/, '.ts');
  return existsSync(join(root, typescript)) ? typescript : file;
}

/** Cargo accepts the lock file only with every crate of the workspace there. It needs no tests. */
function crateFiles() {
  const json = outputOf(
    ['cargo', 'metadata', '--format-version=1', '--no-deps', '--offline'],
    wasmCore,
  );
  if (!json) throw new Failure(`"cargo metadata" fails in ${wasmCore}`);
  /** @type {{ packages: { manifest_path: string }[] }} */
  const { packages } = JSON.parse(json);
  const folders = packages.map(({ manifest_path }) => dirname(manifest_path));
  return [...folders, join(wasmCore, 'bindgen')].flatMap((folder) => {
    const files = listFiles(folder, ['target']);
    const sources = files.filter((file) => /^(build|src\/.*)\.rs$/.test(file));
    // A crate has to have a target, so one that is nothing but tests keeps them.
    const isAllTests = !sources.some((file) => file.startsWith('src/'));
    const code = isAllTests ? files.filter((file) => file.endsWith('.rs')) : sources;
    return ['Cargo.toml', ...code].map((file) => relative(root, join(folder, file)));
  });
}
