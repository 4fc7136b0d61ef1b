import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { listFiles, mirror } from '../lib/files.js';
import { root } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { refuseHostPaths } from './host-paths.js';

/**
 * Makes `folder` hold the tarball, the extension and their checksums, and returns their names. On a
 * failure the folder stays as it was.
 * @param {string} folder
 * @param {string} toolchain
 * @param {string} [source] a clone that has been built
 */
export async function writeRelease(folder, toolchain, source = root) {
  const { name, version } = JSON.parse(readFileSync(join(source, 'package.json'), 'utf8'));
  const [tarball, xpi] = [`${name}-${version}.tgz`, `${name}-${version}.xpi`];
  const scratch = mkdtempSync(join(tmpdir(), 'postern-release-'));
  const [staged, unpacked] = [join(scratch, 'staged'), join(scratch, 'package')];
  try {
    mkdirSync(staged);
    await run(['npm', 'pack', '--ignore-scripts', '--silent', `--pack-destination=${staged}`], {
      cwd: source,
    });
    await run(['tar', '-xzf', join(staged, tarball), '-C', scratch]);
    copyFileSync(join(unpacked, 'dist/xpi/postern.xpi'), join(staged, xpi));
    await unzip(join(staged, xpi), join(unpacked, 'xpi'));
    refuseHostPaths(
      listFiles(unpacked).map((file) => join(unpacked, file)),
      toolchain,
    );

    const sums = [tarball, xpi].map((file) => `${sha256(join(staged, file))}  ${file}\n`);
    writeFileSync(join(staged, 'SHA256SUMS'), sums.join(''));
    mirror(staged, folder);
    return listFiles(folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** @param {string} path */
function sha256(path) {
  return createHash('sha256').update(readFileSync(path)).digest('hex');
}

/**
 * @param {string} archive
 * @param {string} folder gets every file, with no subfolders
 */
async function unzip(archive, folder) {
  // Imported late: on a fresh clone it is not installed when the script starts.
  const { unzipSync } = await import('fflate');
  mkdirSync(folder);
  for (const [name, bytes] of Object.entries(unzipSync(readFileSync(archive)))) {
    writeFileSync(join(folder, encodeURIComponent(name)), bytes);
  }
}
