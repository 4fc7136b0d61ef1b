/** The licence notices that have to travel with the code that the build compiles or bundles. */

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { dist } from '../lib/paths.js';
import { Failure } from '../lib/script.js';

/** @typedef {{ name: string, texts: string[] }} Notice */

export const NOTICES_FILE = 'LICENSES.txt';
/** Written before bundling, so that webpack needs no Rust. */
export const wasmNoticesPath = join(dist, 'wasm-core/notices.json');

const LICENCE_FILE = /^(licen[cs]e|copying|copyright|notice|unlicense)/i;
const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;
const RULE = '='.repeat(80);

/**
 * @param {string} name
 * @param {string} folder where the crate or package is unpacked
 * @param {string} [fallback] the text to use if it holds none
 * @returns {Notice}
 */
export function readNotice(name, folder, fallback) {
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && LICENCE_FILE.test(entry.name))
    .map((entry) => entry.name)
    .sort()
    .map((file) => readFileSync(join(folder, file), 'utf8'));
  if (texts.length > 0) return { name, texts };
  if (fallback) return { name, texts: [fallback] };
  throw new Failure(`${name} would be shipped, but has no licence file`);
}

/**
 * The notices of the WebAssembly and of each npm package that webpack took code from.
 * @param {import('webpack').Compilation[]} compilations
 * @param {Notice[]} [others]
 */
export function noticesFor(compilations, others = []) {
  const folders = compilations
    .flatMap(({ modules }) => [...modules])
    .flatMap((module) => module.nameForCondition()?.match(PACKAGE_FOLDER)?.[0] ?? []);
  // webpack adds its own loader to every bundle.
  const packages = [...new Set(folders), join(dist, '../node_modules/webpack')].map((folder) => {
    const { name, version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    return readNotice(`${name} ${version} (npm)`, folder);
  });
  packages.sort((a, b) => (a.name < b.name ? -1 : 1));
  return render([...JSON.parse(readFileSync(wasmNoticesPath, 'utf8')), ...others, ...packages]);
}

/**
 * A webpack plugin that puts the notices beside the bundles.
 * @type {import('webpack').WebpackPluginFunction}
 */
export function addNotices({ hooks, webpack: { Compilation, sources } }) {
  hooks.thisCompilation.tap('notices', (compilation) => {
    const stage = Compilation.PROCESS_ASSETS_STAGE_ADDITIONAL;
    compilation.hooks.processAssets.tap({ name: 'notices', stage }, () => {
      compilation.emitAsset(NOTICES_FILE, new sources.RawSource(noticesFor([compilation])));
    });
  });
}

/**
 * Each text once, under the names of all that it covers.
 * @param {Notice[]} notices
 */
function render(notices) {
  /** @type {Map<string, { text: string, names: Set<string> }>} */
  const sections = new Map();
  for (const { name, texts } of notices) {
    for (const text of texts) {
      const words = text.trim().replace(/\s+/g, ' ');
      const section = sections.get(words) ?? { text, names: new Set() };
      section.names.add(name);
      sections.set(words, section);
    }
  }
  const parts = Array.from(sections.values(), ({ text, names }) =>
    [RULE, ...names, RULE, '', text.trimEnd(), ''].join('\n'),
  );
  return ["The licences of Postern and of others' code that is built into it.\n", ...parts].join(
    '\n',
  );
}
