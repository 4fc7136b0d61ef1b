import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checksumLine } from '../lib/checksum.js';
import { listFiles, mirror } from '../lib/files.js';
import { root } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { XPI_PATH } from './extension.js';
import { refuseHostPaths } from './host-paths.js';
import { reviewerNotes } from './reviewer-notes.js';
import { sourceArchive } from './source-archive.js';
import { unpack } from './zip.js';

export function releaseNames(clone = root) {
  const { name, version } = JSON.parse(readFileSync(join(clone, 'package.json'), 'utf8'));
  const stem = `${name}-${version}`;
  return {
    tarball: `${stem}.tgz`,
    xpi: `${stem}.xpi`,
    source: `${stem}-source.zip`,
    notes: `${stem}-reviewer-notes.md`,
  };
}

/**
 * Makes `folder` hold the tarball, the extension, what Mozilla asks for with it, and their checksums.
 * Returns their names. On a failure the folder stays as it was.
 * @param {string} folder
 * @param {string} toolchain
 * @param {string} [source] a clone that has been built
 */
export async function writeRelease(folder, toolchain, source = root) {
  const names = releaseNames(source);
  const scratch = mkdtempSync(join(tmpdir(), 'postern-release-'));
  const [staged, unpacked] = [join(scratch, 'staged'), join(scratch, 'package')];
  try {
    mkdirSync(staged);
    await run(['npm', 'pack', '--ignore-scripts', '--silent', `--pack-destination=${staged}`], {
      cwd: source,
    });
    await run(['tar', '-xzf', join(staged, names.tarball), '-C', scratch]);
    const xpi = readFileSync(join(unpacked, XPI_PATH));
    await unpack(xpi, join(unpacked, 'xpi'));
    refuseHostPathsIn(unpacked, toolchain);

    const notes = await reviewerNotes(xpi);
    const archive = await sourceArchive(notes);
    await unpack(archive, join(scratch, 'source'));
    refuseHostPathsIn(join(scratch, 'source'), toolchain);
    writeFileSync(join(staged, names.xpi), xpi);
    writeFileSync(join(staged, names.notes), notes);
    writeFileSync(join(staged, names.source), archive);

    const sums = Object.values(names).map(
      (name) => `${checksumLine(name, readFileSync(join(staged, name)))}\n`,
    );
    writeFileSync(join(staged, 'SHA256SUMS'), sums.join(''));
    mirror(staged, folder);
    return listFiles(folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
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
