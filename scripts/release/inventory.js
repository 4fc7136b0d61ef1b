/** What a release holds of others' work: a list with versions and licences, and the licences' texts. */

import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { listFiles } from '../lib/files.js';
import { root, wasmCore } from '../lib/paths.js';
import { outputOf } from '../lib/programs.js';
import { Failure } from '../lib/script.js';
import { RUST_VERSION, WASM_TARGET } from '../setup/versions.js';
import { manifestIn, packagingFile } from './files.js';

/**
 * @typedef {object} Component
 * @property {string} name
 * @property {string} version
 * @property {string} licence
 * @property {string} origin
 * @property {string[]} texts
 */

const LICENCE_FILE = /^(licen[cs]e|copying|copyright|notice)(?!.*\.[cm]?js$)/i;
const RULE = '='.repeat(80);

/**
 * For the packages that conda-forge publishes without the text of their licence.
 * @type {Record<string, string[]>}
 */
const COMMON_TEXTS = { libgcc: ['GPL-3'], libstdcxx: ['GPL-3'], sysroot: ['LGPL-2.1'] };

/**
 * Postern, and what the build has compiled or bundled into its own files.
 * @param {string} packed
 * @returns {Component[]}
 */
export function ownComponents(packed) {
  const { name, version, license } = manifestIn(packed);
  const notices = readFileSync(join(packed, 'dist/LICENSES.txt'), 'utf8');
  const crates = crateLicences();
  const builtIn = Array.from(new Set(notices.match(/^\S+ \S+ \((crate|npm)\)$/gm)), (line) => {
    const [name = '', version = '', kind] = line.split(' ');
    const isCrate = kind === '(crate)';
    const licence = isCrate
      ? crates.get(`${name} ${version}`)
      : manifestIn(join(root, 'node_modules', name)).license;
    if (!licence) throw new Failure(`${name} ${version} names no licence`);
    return { name, version, licence, origin: isCrate ? 'crates.io' : 'npm', texts: [] };
  });
  const rust = { name: 'std', version: RUST_VERSION, licence: 'MIT OR Apache-2.0', origin: 'Rust' };
  return [
    { name, version, licence: license, origin: 'Postern', texts: [notices] },
    { ...rust, texts: [] },
    ...builtIn,
  ];
}

function crateLicences() {
  const command = ['cargo', 'metadata', '--format-version=1', '--locked', '--all-features'];
  const targets = [WASM_TARGET, outputOf(['rustc', '--print=host-tuple'])];
  const json = outputOf([...command, ...targets.map((it) => `--filter-platform=${it}`)], wasmCore);
  if (!json) throw new Failure(`"cargo metadata" fails in ${wasmCore}`);
  /** @type {{ packages: { name: string, version: string, license?: string, license_file?: string }[] }} */
  const { packages } = JSON.parse(json);
  return new Map(
    packages.map(({ name, version, license, license_file }) => [
      `${name} ${version}`,
      license ?? (license_file && 'its own: see LICENSES.txt'),
    ]),
  );
}

/**
 * Texts are looked for at any depth, since lmdb has those of LMDB and LZ4 beside their sources.
 * @param {import('./npm-packages.js').Unpacked} unpacked
 * @returns {Component}
 */
export function npmComponent({ name, version, license, folder, os }) {
  const texts = listFiles(folder, ['node_modules'])
    .filter((file) => LICENCE_FILE.test(basename(file)))
    .map((file) => readFileSync(join(folder, file), 'utf8'));
  // Native code for one platform is built from the package that asks for it, which has the texts.
  if (texts.length === 0 && !os) throw new Failure(`${name} has no licence file`);
  return { name, version, licence: license, origin: 'npm', texts };
}

/**
 * @param {import('./conda-packages.js').Installed} installed
 * @param {string} prefix
 * @returns {Component}
 */
export function condaComponent({ name, version, build, license, files }, prefix) {
  const kept = join(prefix, 'licences', name);
  const common = COMMON_TEXTS[name.replace(/_.*/, '')] ?? [];
  const paths = [
    ...listFiles(kept).map((file) => join(kept, file)),
    ...files.filter((file) => file.startsWith('share/licenses/')).map((file) => join(prefix, file)),
    ...common.map((file) => join('/usr/share/common-licenses', file)),
  ];
  const missing = paths.find((path) => !existsSync(path));
  // SQLite is in the public domain.
  if (missing || (paths.length === 0 && license !== 'blessing')) {
    throw new Failure(`the licence of ${name} is missing${missing ? `: ${missing}` : ''}`);
  }
  const texts = paths.map((path) => readFileSync(path, 'utf8'));
  return { name, version: `${version} (${build})`, licence: license, origin: 'conda-forge', texts };
}

/**
 * The two files that go into each archive, by name.
 * @param {Component[]} components
 */
export function inventoryFiles(components) {
  return new Map([
    ['BUNDLED.md', componentTable(components)],
    ['LICENSES.txt', licenceTexts(components)],
  ]);
}

/** @param {Component[]} components */
export function componentTable(components) {
  const rows = components.map(
    ({ origin, name, version, licence }) => `| ${[origin, name, version, licence].join(' | ')} |\n`,
  );
  return `${packagingFile('bundled.md')}${[...new Set(rows)].sort().join('')}`;
}

/** @param {Component[]} components */
function licenceTexts(components) {
  /** @type {Map<string, Set<string>>} */
  const covered = new Map();
  for (const { name, version, texts } of components) {
    for (const text of texts.map((it) => it.replaceAll('\r\n', '\n').trimEnd())) {
      covered.set(text, (covered.get(text) ?? new Set()).add(`${name} ${version}`));
    }
  }
  return Array.from(covered, ([text, names]) =>
    [RULE, ...names, RULE, '', text, ''].join('\n'),
  ).join('\n');
}
