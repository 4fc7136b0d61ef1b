/** The parts of a release that the build alone makes. scripts/release/ has the rest. */

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles } from '../lib/files.js';
import { run } from '../lib/programs.js';
import { XPI_PATH } from './extension.js';
import { refuseHostPaths } from './host-paths.js';
import { reviewerNotes } from './reviewer-notes.js';
import { sourceArchive } from './source-archive.js';
import { unpack } from './zip.js';

/**
 * Unpacks what `npm pack` takes from a clone, and returns the folder.
 * @param {string} scratch an empty folder
 * @param {string} toolchain
 * @param {string} source a clone that has been built
 */
export async function unpackPackage(scratch, toolchain, source) {
  await run(['npm', 'pack', '--ignore-scripts', '--silent', `--pack-destination=${scratch}`], {
    cwd: source,
  });
  await run(['tar', '-xzf', ...readdirSync(scratch)], { cwd: scratch });
  const packed = join(scratch, 'package');
  await unpack(readFileSync(join(packed, XPI_PATH)), join(scratch, 'xpi'));
  for (const folder of [packed, join(scratch, 'xpi')]) refuseHostPathsIn(folder, toolchain);
  return packed;
}

/**
 * Writes the extension, and what Mozilla asks for with it.
 * @param {string} stem how the files' paths begin
 * @param {string} packed
 * @param {string} scratch an empty folder
 * @param {string} toolchain
 */
export async function writeExtension(stem, packed, scratch, toolchain) {
  const xpi = readFileSync(join(packed, XPI_PATH));
  const notes = await reviewerNotes(xpi);
  const archive = await sourceArchive(notes);
  await unpack(archive, scratch);
  refuseHostPathsIn(scratch, toolchain);
  writeFileSync(`${stem}.xpi`, xpi);
  writeFileSync(`${stem}-reviewer-notes.md`, notes);
  writeFileSync(`${stem}-source.zip`, archive);
}

/**
 * @param {string} folder
 * @param {string} toolchain
 */
function refuseHostPathsIn(folder, toolchain) {
  refuseHostPaths(
    listFiles(folder).map((file) => join(folder, file)),
    toolchain,
  );
}
