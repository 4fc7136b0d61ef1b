import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root, wasmCore } from '../lib/paths.js';
import { outputOf } from '../lib/programs.js';
import { Failure } from '../lib/script.js';
import { WASM_TARGET } from '../setup/versions.js';
import { ADDON_CRATE } from './addon.js';
import { readNotice, wasmNoticesPath } from './notices.js';

/**
 * @typedef {object} Crate
 * @property {string} name
 * @property {string} version
 * @property {string | null} source null for our own
 * @property {string | null} license
 * @property {string[]} authors
 * @property {string} manifest_path
 */

/** Cargo does not list it. All of it may be used under Apache 2.0. */
const STANDARD_LIBRARY = "Rust's standard library, with compiler-builtins, dlmalloc and hashbrown";

/** Records the licences of all that is compiled into the WebAssembly modules. */
export function writeWasmNotices() {
  const notices = [
    readNotice('Postern', root),
    { name: STANDARD_LIBRARY, texts: [readFileSync(join(root, 'LICENSE-APACHE'), 'utf8')] },
    ...compiledCrates(WASM_TARGET, isFacade).map(crateNotice),
  ];
  writeFileSync(wasmNoticesPath, JSON.stringify(notices));
}

/** The same for the add-on, which only a server has. */
export function addonNotices() {
  const host = outputOf(['rustc', '--print=host-tuple']) ?? '';
  return compiledCrates(host, ({ name }) => name === ADDON_CRATE).map(crateNotice);
}

/** @param {Crate} crate */
function isFacade({ source, manifest_path }) {
  return source === null && dirname(dirname(manifest_path)) === join(wasmCore, 'facades');
}

/**
 * Some crates name the MIT licence but are published without its text.
 * @param {Crate} crate
 */
function crateNotice({ name, version, license, authors, manifest_path }) {
  const holders = authors.join(', ') || `the authors of ${name}`;
  const mit = readFileSync(join(root, 'LICENSE-MIT'), 'utf8');
  const fallback = license?.split(' OR ').includes('MIT')
    ? mit.replace(/^Copyright .*/m, () => `Copyright (c) ${holders}`)
    : undefined;
  return readNotice(`${name} ${version} (crate)`, dirname(manifest_path), fallback);
}

/**
 * @param {string} target
 * @param {(crate: Crate) => boolean} isBuilt
 */
function compiledCrates(target, isBuilt) {
  /** @type {{ packages: Crate[] }} */
  const { packages } = JSON.parse(
    cargo('metadata', '--format-version=1', `--filter-platform=${target}`),
  );
  // The metadata's own graph counts the features that only tests ask for.
  const tree = cargo(
    ...['tree', `--target=${target}`, '--edges=normal,no-proc-macro', '--prefix=none'],
    ...packages.filter(isBuilt).map(({ name }) => `--package=${name}`),
  );
  const compiled = new Set(tree.match(/^\S+ v\S+/gm));
  return packages.filter(
    ({ name, version, source }) => source !== null && compiled.has(`${name} v${version}`),
  );
}

/** @param {...string} args */
function cargo(...args) {
  const command = ['cargo', ...args, '--locked', '--all-features'];
  const output = outputOf(command, wasmCore);
  if (output === undefined) throw new Failure(`"${command.join(' ')}" fails in ${wasmCore}`);
  return output;
}
