/** Fills in the notes for Mozilla's reviewers from what the build really uses. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checksumLine } from '../lib/checksum.js';
import { root } from '../lib/paths.js';
import { Failure } from '../lib/script.js';
import { RUST_VERSION } from '../setup/versions.js';
import { XPI_PATH } from './extension.js';
import { NOTICES_FILE } from './notices.js';
import { BUILD_SCRIPT } from './source-files.js';
import { unzip } from './zip.js';

/** @param {string} path */
const read = (path) => readFileSync(join(root, path), 'utf8');

/**
 * Throws if the extension has a permission that the notes do not explain.
 * @param {Uint8Array} xpi
 */
export async function reviewerNotes(xpi) {
  const files = await unzip(xpi);
  const textOf = (/** @type {string} */ name) => Buffer.from(files[name] ?? []).toString();
  const manifest = JSON.parse(textOf('manifest.json'));
  const template = read('scripts/build/reviewer-notes.md');

  const unexplained = Object.keys(manifest)
    .filter((key) => key.endsWith('permissions'))
    .flatMap((key) => manifest[key])
    .filter((name) => !template.includes(`\n- \`${name}\`: `));
  if (unexplained.length > 0) {
    throw new Failure(`scripts/build/reviewer-notes.md does not explain ${unexplained.join(', ')}`);
  }

  const { devDependencies } = JSON.parse(read('package.json'));
  const libraries = new Set(textOf(NOTICES_FILE).match(/^\S+ \S+(?= \(npm\)$)/gm));
  /** @type {Record<string, string>} */
  const values = {
    ...devDependencies,
    version: manifest.version,
    script: BUILD_SCRIPT,
    checksum: checksumLine(XPI_PATH, xpi),
    rust: RUST_VERSION,
    'wasm-bindgen': /^wasm-bindgen = "=(.+)"/m.exec(read('wasm-core/Cargo.toml'))?.[1],
    modules: Object.keys(files)
      .filter((name) => name.endsWith('.wasm'))
      .map(describeModule)
      .join('\n'),
    libraries: [...libraries].sort().join(', '),
  };
  return template.replace(/\{\{(.+?)\}\}/g, (_, name) => {
    if (!values[name]) throw new Failure(`the reviewer's notes have no value for ${name}`);
    return values[name];
  });
}

/** @param {string} file such as `onion_bg.wasm` */
function describeModule(file) {
  const crate = `wasm-core/facades/${file.replace(/_bg\.wasm$/, '')}/Cargo.toml`;
  const description = /^description = "(.+)"$/m.exec(read(crate))?.[1];
  if (!description) throw new Failure(`${crate} has no description for the reviewer's notes`);
  return `- \`${file}\`: ${description}`;
}
