import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles } from '../lib/files.js';
import { run } from '../lib/programs.js';
import { gzip, releaseTime } from './archives.js';
import {
  copyFiles,
  EXECUTABLE,
  link,
  manifestIn,
  openFolders,
  packagingFile,
  put,
} from './files.js';
import { isUnit } from './program.js';
import { writeShared } from './shared-files.js';

const MAINTAINER = 'The Postern authors <postern@example.org>';
const MAINTAINER_SCRIPTS = ['postinst', 'prerm', 'postrm'];

/**
 * @param {string} file
 * @param {import('./program.js').Program} program
 * @param {string} packed what `npm pack` takes from the clone, unpacked
 * @param {string} tree an empty folder
 * @param {{ fast?: boolean }} options
 */
export async function writeDeb(file, program, packed, tree, { fast }) {
  copyFiles(program.folder, join(tree, 'usr/lib/postern'));
  link(join(tree, 'usr/bin/postern'), '../lib/postern/bin/postern');
  copyFiles(join(packed, 'examples'), join(tree, 'usr/lib/systemd/system'), isUnit);
  writeShared(join(tree, 'usr/share'), packed, program.components);

  const version = debianVersion(manifestIn(packed).version);
  const docs = join(tree, 'usr/share/doc/postern');
  put(
    join(docs, 'copyright'),
    packagingFile('debian/copyright') + readFileSync(join(packed, 'LICENSE-MIT')),
  );
  put(join(docs, 'changelog.gz'), gzip(changelog(version)));
  put(join(tree, 'usr/share/lintian/overrides/postern'), packagingFile('debian/lintian-overrides'));

  writeControlFiles(tree, version, program);
  openFolders(tree);
  const compression = fast ? ['-Zgzip', '-z1'] : ['-Zxz', '-z6'];
  const env = { SOURCE_DATE_EPOCH: `${releaseTime()}` };
  // dpkg-deb only lowers dates, and a file could be older than a date that was given.
  await run(['find', tree, '-exec', 'touch', '-h', `--date=@${env.SOURCE_DATE_EPOCH}`, '{}', '+']);
  await run(['dpkg-deb', '--root-owner-group', ...compression, '--build', tree, file], { env });
}

/**
 * To Debian, "~" sorts before the release, as "-" does to npm.
 * @param {string} version
 */
export function debianVersion(version) {
  return version.replaceAll('-', '~');
}

/** @param {string} version */
function changelog(version) {
  const date = new Date(releaseTime() * 1000).toUTCString().replace('GMT', '+0000');
  const entry = '  * CHANGELOG.md, in this folder, lists the changes and the steps to upgrade.';
  return `postern (${version}) stable; urgency=medium\n\n${entry}\n\n -- ${MAINTAINER}  ${date}\n`;
}

/**
 * @param {string} tree
 * @param {string} version
 * @param {import('./program.js').Program} program
 */
function writeControlFiles(tree, version, { architecture, glibc }) {
  const files = listFiles(tree);
  const kibibytes = files.map((file) => Math.ceil(statSync(join(tree, file)).size / 1024));
  const fields = {
    Package: 'postern',
    Version: version,
    Architecture: architecture.name,
    Maintainer: MAINTAINER,
    'Installed-Size': kibibytes.reduce((sum, size) => sum + size),
    Depends: `libc6 (>= ${glibc.version}), passwd`,
  };
  const lines = Object.entries(fields).map(([name, value]) => `${name}: ${value}\n`);
  put(join(tree, 'DEBIAN/control'), lines.join('') + packagingFile('debian/control'));

  const md5 = (/** @type {string} */ file) =>
    createHash('md5')
      .update(readFileSync(join(tree, file)))
      .digest('hex');
  put(join(tree, 'DEBIAN/md5sums'), files.map((file) => `${md5(file)}  ${file}\n`).join(''));
  for (const name of MAINTAINER_SCRIPTS) {
    put(join(tree, 'DEBIAN', name), packagingFile(`debian/${name}`), EXECUTABLE);
  }
}
