/** Postern with its own Node, in one folder that runs from anywhere. Every native archive holds it. */

import { readFileSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { listFiles } from '../lib/files.js';
import { run } from '../lib/programs.js';
import { installedIn, installPinned } from './conda-packages.js';
import { EXECUTABLE, packagingFile, put } from './files.js';
import { condaComponent, npmComponent, ownComponents } from './inventory.js';
import { glibcVersionFor, neededLibraries } from './libraries.js';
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
  copyCode(packed, folder, (file) => /^(dist\/|package\.json$)/.test(file));
  const packages = await runtimePackages({ os: 'linux', cpu: architecture.npm });
  for (const it of packages) copyCode(it.folder, join(folder, it.path), isShipped);
  const addons = listFiles(folder)
    .filter((file) => file.endsWith('.node'))
    .map((file) => join(folder, file));

  const prefix = realpathSync(await installPinned('node', architecture));
  const { bundled, glibc } = neededLibraries(
    [join(prefix, 'bin/node'), ...addons],
    join(prefix, 'lib'),
  );
  // Node finds its libraries in ../lib, so it needs no variable and can be run directly.
  const runtime = ['bin/node', ...bundled.map((name) => `lib/${name}`)];
  for (const file of runtime) {
    const mode = file === 'bin/node' ? EXECUTABLE : undefined;
    put(join(folder, 'node', file), readFileSync(join(prefix, file)), mode);
  }
  const native = [...runtime.map((file) => join(folder, 'node', file)), ...addons];
  await strip(native, architecture);

  const taken = runtime.map((file) => relative(prefix, realpathSync(join(prefix, file))));
  const used = installedIn(prefix).filter(({ files }) => taken.some((it) => files.includes(it)));
  return {
    folder,
    architecture,
    glibc: { version: glibcVersionFor(native), libraries: glibc },
    components: [
      ...ownComponents(packed),
      ...packages.map(npmComponent),
      ...used.map((installed) => condaComponent(installed, prefix)),
    ],
  };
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

/**
 * @param {string[]} files
 * @param {import('./architectures.js').Architecture} architecture
 */
export function strip(files, { gnu }) {
  return run([`${gnu}-linux-gnu-strip`, '--strip-unneeded', ...files]);
}
