import { readFileSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { installedIn, installPinned } from './conda-packages.js';
import { EXECUTABLE, put } from './files.js';
import { condaComponent } from './inventory.js';
import { glibcVersionFor, neededLibraries, strip } from './libraries.js';

/**
 * Copies the pinned Node, with only the libraries that it or `addons` load. It finds them in
 * ../lib, so it needs no variable and can be run directly.
 * @param {string} folder
 * @param {import('./architectures.js').Architecture} architecture
 * @param {string[]} [addons]
 */
export async function copyNode(folder, architecture, addons = []) {
  const prefix = realpathSync(await installPinned('node', architecture));
  const programs = [join(prefix, 'bin/node'), ...addons];
  const { bundled, glibc } = neededLibraries(programs, join(prefix, 'lib'));
  const files = ['bin/node', ...bundled.map((name) => `lib/${name}`)];
  for (const file of files) {
    put(
      join(folder, file),
      readFileSync(join(prefix, file)),
      file === 'bin/node' ? EXECUTABLE : undefined,
    );
  }
  const copies = files.map((file) => join(folder, file));
  await strip(copies, architecture);

  const taken = files.map((file) => relative(prefix, realpathSync(join(prefix, file))));
  const used = installedIn(prefix).filter((it) => taken.some((file) => it.files.includes(file)));
  return {
    glibc: { version: glibcVersionFor([...copies, ...addons]), libraries: glibc },
    components: used.map((installed) => condaComponent(installed, prefix)),
  };
}
