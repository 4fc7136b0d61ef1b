import { basename, join } from 'node:path';
import { writeTar } from './archives.js';
import { copyFiles, openFolders } from './files.js';
import { writeShared } from './shared-files.js';

/**
 * An archive of one folder, named as the archive is.
 * @param {string} file NAME.tar.gz
 * @param {import('./program.js').Program} program
 * @param {string} packed what `npm pack` takes from the clone, unpacked
 * @param {string} scratch an empty folder
 */
export async function writePortable(file, program, packed, scratch) {
  const name = basename(file, '.tar.gz');
  copyFiles(program.folder, join(scratch, name));
  writeShared(join(scratch, name, 'share'), packed, program.components);
  openFolders(scratch);
  await writeTar(file, scratch, [name]);
}
