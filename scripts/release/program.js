/** Postern with its own Node, in one folder that runs from anywhere. Every native archive holds it. */

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ADDON_FOLDER, addonName } from '../build/addon.js';
import { listFiles } from '../lib/files.js';
import { Failure } from '../lib/script.js';
import { copyFiles, EXECUTABLE, packagingFile, put } from './files.js';
import { npmComponent, ownComponents } from './inventory.js';
import { strip } from './libraries.js';
import { copyNode } from './node.js';
import { isShipped, runtimePackages } from './npm-packages.js';

export const NODE = 'node/bin/node';
export const MAIN = 'dist/service-node/cli/main.js';

/** What only a compiler, an editor or a reader of the source needs. */
const NOT_RUN =
  /(^|\/)(\.[^/]+|(licen[cs]e|copying|notice)[^/]*)$|(^|\/)(\.github|tests?|docs?|examples?|benchmarks?|dependencies)\/|\.(md|map|[cm]?ts|c|cpp|h|gypi?|musl\.node)$/i;

/**
 * @typedef {object} Program
 * @property {string} folder
 * @property {import('./architectures.js').Architecture} architecture
 * @property {import('./inventory.js').Component[]} components
 * @property {{ version: string, libraries: string[] }} glibc all that it needs from a host
 */

/**
 * @param {string} folder to be made
 * @param {string} packed what `npm pack` takes from the clone, unpacked
 * @param {import('./architectures.js').Architecture} architecture
 * @returns {Promise<Program>}
 */
export async function assembleProgram(folder, packed, architecture) {
  put(join(folder, 'bin/postern'), packagingFile('postern.sh'), EXECUTABLE);
  const own = join('dist', ADDON_FOLDER, addonName('linux', architecture.npm));
  // The add-on is built for the builder's processor alone.
  if (architecture.npm === process.arch && !existsSync(join(packed, own))) {
    throw new Failure(`${own} is missing: it could not be built, or POSTERN_WASM_ONLY is set`);
  }
  const isCode = (/** @type {string} */ file) =>
    file.endsWith('.node') ? file === own : /^(dist\/|package\.json$)/.test(file);
  copyCode(packed, folder, isCode);
  // `postern setup` installs these where systemd has none.
  copyFiles(join(packed, 'examples'), join(folder, 'examples'), isUnit);
  const packages = await runtimePackages({ os: 'linux', cpu: architecture.npm });
  for (const it of packages) copyCode(it.folder, join(folder, it.path), isShipped);
  const addons = listFiles(folder)
    .filter((file) => file.endsWith('.node'))
    .map((file) => join(folder, file));

  await strip(addons, architecture);
  const node = await copyNode(join(folder, 'node'), architecture, addons);
  const components = [...ownComponents(packed), ...packages.map(npmComponent), ...node.components];
  return { folder, architecture, glibc: node.glibc, components };
}

/**
 * Without the lines that would have a script run by the host's Node.
 * @param {string} from
 * @param {string} to
 * @param {(file: string) => boolean} isWanted
 */
function copyCode(from, to, isWanted) {
  for (const file of listFiles(from).filter((it) => isWanted(it) && !NOT_RUN.test(it))) {
    const bytes = readFileSync(join(from, file));
    const isScript = /^#!.*\bnode\b/.test(bytes.toString('latin1', 0, 40));
    put(join(to, file), isScript ? bytes.subarray(bytes.indexOf('\n')) : bytes);
  }
}

/** @param {string} file in examples/ */
export function isUnit(file) {
  return /^postern[^/]*\.service$/.test(file);
}
