import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { unpackPackage, writeExtension } from '../build/release.js';
import { checksumLine } from '../lib/checksum.js';
import { listFiles, mirror } from '../lib/files.js';
import { cache, dist, root } from '../lib/paths.js';
import { Failure, say } from '../lib/script.js';
import { debianVersion, writeDeb } from './deb.js';
import { manifestIn } from './files.js';
import { writeImage } from './image.js';
import { componentTable } from './inventory.js';
import { runtimePackages } from './npm-packages.js';
import { writePortable } from './portable.js';
import { assembleProgram } from './program.js';
import { writeTarball } from './tarball.js';

export const PARTS_WITH_NODE = ['deb', 'portable', 'image'];
export const PARTS = [...PARTS_WITH_NODE, 'npm', 'extension'];

/**
 * @typedef {object} Choices
 * @property {string[]} parts
 * @property {import('./architectures.js').Architecture[]} architectures for the parts that hold Node
 * @property {boolean} [fast] compresses less
 * @property {{ os: string, cpu: string }} [platform] the only one that the npm tarball is to serve
 * @property {string} [source] a clone that has been built
 */

/**
 * Makes `folder` hold a release, and returns the names of its files. On a failure the folder stays
 * as it was.
 * @param {string} folder
 * @param {string} toolchain
 * @param {Choices} choices
 */
export async function writeRelease(folder, toolchain, choices) {
  const { parts, architectures, platform, source = root } = choices;
  const scratch = mkdtempSync(join(tmpdir(), 'postern-release-'));
  const newFolder = () => mkdtempSync(join(scratch, 'part-'));
  try {
    const staged = join(scratch, 'staged');
    mkdirSync(staged);
    const packed = await unpackPackage(newFolder(), toolchain, source);
    const { version } = manifestIn(packed);
    const stem = join(staged, `postern-${version}`);
    const components = [];

    if (parts.includes('extension')) await writeExtension(stem, packed, newFolder(), toolchain);
    if (parts.includes('npm')) {
      const packages = await runtimePackages(platform);
      components.push(...(await writeTarball(`${stem}.tgz`, packed, packages, newFolder())));
    }
    for (const architecture of architectures) {
      const { name } = architecture;
      say(`packing Postern with its Node for ${name}`);
      const program = await assembleProgram(newFolder(), packed, architecture);
      refuseBuildPaths(program.folder, scratch);
      components.push(...program.components);
      if (parts.includes('deb')) {
        const file = join(staged, `postern_${debianVersion(version)}_${name}.deb`);
        await writeDeb(file, program, packed, newFolder(), choices);
      }
      if (parts.includes('portable')) {
        await writePortable(`${stem}-linux-${name}.tar.gz`, program, packed, newFolder());
      }
      if (parts.includes('image')) {
        components.push(...(await writeImage(`${stem}-image-${name}.tar`, program, newFolder())));
      }
    }

    if (components.length > 0) writeFileSync(`${stem}-bundled.md`, componentTable(components));
    const sums = listFiles(staged).map((name) =>
      checksumLine(name, readFileSync(join(staged, name))),
    );
    writeFileSync(join(staged, 'SHA256SUMS'), `${sums.join('\n')}\n`);
    mirror(staged, folder);
    return listFiles(folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/**
 * Others' binaries name their own builders' home folders, so only our folders are looked for.
 * @param {string} folder
 * @param {string} scratch
 */
function refuseBuildPaths(folder, scratch) {
  const paths = [join(cache, 'release-'), dist, join(root, 'node_modules'), scratch];
  for (const file of listFiles(folder)) {
    const bytes = readFileSync(join(folder, file));
    const found = paths.find((path) => bytes.includes(path));
    if (found) throw new Failure(`${file} holds this machine's path ${found}`);
  }
}
