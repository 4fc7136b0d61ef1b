/** The npm tarball. It holds its dependencies, so installing it asks no registry for anything. */

import { join } from 'node:path';
import { listFiles } from '../lib/files.js';
import { writeTar } from './archives.js';
import { copyFiles, manifestIn, put } from './files.js';
import { inventoryFiles, npmComponent, ownComponents } from './inventory.js';
import { isShipped } from './npm-packages.js';

/**
 * @param {string} file
 * @param {string} packed what `npm pack` takes from the clone, unpacked
 * @param {import('./npm-packages.js').Unpacked[]} packages
 * @param {string} scratch an empty folder
 */
export async function writeTarball(file, packed, packages, scratch) {
  const folder = join(scratch, 'package');
  copyFiles(packed, folder);
  for (const it of packages) copyFiles(it.folder, join(folder, it.path), isShipped);

  // The scripts and their tools work only in a clone.
  const { scripts: _scripts, devDependencies: _tools, ...manifest } = manifestIn(packed);
  manifest.bundleDependencies = Object.keys(manifest.dependencies);
  put(join(folder, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);

  const components = [...ownComponents(packed), ...packages.map(npmComponent)];
  for (const [name, text] of inventoryFiles(components)) put(join(folder, name), text);

  // npm's own tarballs list no folders.
  const list = join(scratch, 'list');
  put(
    list,
    listFiles(folder)
      .map((name) => `package/${name}\0`)
      .join(''),
  );
  await writeTar(file, scratch, ['--null', `--files-from=${list}`]);
  return components;
}
