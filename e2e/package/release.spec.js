import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from '@playwright/test';
import { strToU8, unzipSync, zipSync } from 'fflate';
import { reviewerNotes } from '../../scripts/build/reviewer-notes.js';
import { sourceArchive } from '../../scripts/build/source-archive.js';
import { wasmModules } from '../../scripts/build/wasm-modules.js';
import { unpack } from '../../scripts/build/zip.js';
import { ELSEWHERE, requireSame } from '../../scripts/checks/rebuild.js';
import { root, wasmCore } from '../../scripts/lib/paths.js';
import { requirePinned } from '../../scripts/release/conda-packages.js';
import { writeRelease } from '../../scripts/release/index.js';
import { admitsVisitor, test } from '../release/fixtures.js';

const TOOLCHAIN = '/opt/rust';
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

/** The other parts, and other platforms' native code, need downloads: see `npm run test:release`. */
const OFFLINE = {
  parts: ['npm', 'extension'],
  architectures: [],
  platform: { os: process.platform, cpu: process.arch },
};

const XPI = join(root, 'dist/xpi/postern.xpi');

test('a release is the tarball, the extension and its source, with notices, notes and checksums', async ({
  shell,
}) => {
  const folder = test.info().outputPath('release');
  const [tarball, xpi] = [`postern-${version}.tgz`, `postern-${version}.xpi`];
  const [source, notes] = [`postern-${version}-source.zip`, `postern-${version}-reviewer-notes.md`];
  const list = `postern-${version}-bundled.md`;
  const names = [list, notes, source, tarball, xpi];
  expect(await writeRelease(folder, TOOLCHAIN, OFFLINE)).toEqual(['SHA256SUMS', ...names]);

  const read = (name) => readFileSync(join(folder, name));
  const sumOf = (name) => createHash('sha256').update(read(name)).digest('hex');
  expect(`${read('SHA256SUMS')}`).toBe(names.map((name) => `${sumOf(name)}  ${name}\n`).join(''));

  expect(`${read(notes)}`).toContain(`${sumOf(xpi)}  dist/xpi/postern.xpi`);
  expect(`${read(notes)}`).toContain('stores data from private windows');
  const inSource = unzipSync(read(source));
  expect(read(notes).equals(inSource['README.md'])).toBe(true);
  const unneeded =
    /^(service-node|e2e|docs|dist|node_modules|wasm-core\/pkg)\/|\/(test|target|vectors)\//;
  expect(Object.keys(inSource).filter((name) => unneeded.test(name))).toEqual([]);

  const inTarball = (path) =>
    execFileSync('tar', ['-xzOf', join(folder, tarball), `package/${path}`]);
  const allNotices = [
    inTarball('dist/LICENSES.txt'),
    inTarball('dist/browser/LICENSES.txt'),
    Buffer.from(unzipSync(read(xpi))['LICENSES.txt']),
  ];
  for (const notices of allNotices.map(String)) {
    // Each with the author that its licence names, though blake2b_simd has no licence file.
    expect(notices).toMatch(/^curve25519-dalek \S+ \(crate\)\n[^=]*=+\n[^=]*isis agora lovecruft/m);
    expect(notices).toMatch(/^blake2b_simd \S+ \(crate\)\n[^=]*=+\n[^=]*Jack O'Connor/m);
    expect(notices).toMatch(/^valibot \S+ \(npm\)\n[^=]*=+\n[^=]*Fabian Hiller/m);
    expect(notices).toMatch(/^@scure\/base /m);
    expect(notices).not.toMatch(/^(hashx|equix|lmdb) /m);
  }

  await test.step('the list names each package in the tarball, and its licence is there', () => {
    const members = `${execFileSync('tar', ['-tzf', join(folder, tarball)])}`;
    const packages = members.match(/(?<=node_modules\/)(@[^/]+\/)?[^/]+(?=\/package\.json$)/gm);
    expect(packages).toContain('lmdb');
    expect(packages).not.toContain('typescript');
    for (const name of packages) expect(`${read(list)}`).toContain(`| npm | ${name} | `);
    expect(`${read(list)}`).toMatch(
      /^\| crates.io \| curve25519-dalek \| \S+ \| BSD-3-Clause \|$/m,
    );
    expect(`${inTarball('LICENSES.txt')}`).toMatch(/^lmdb \S+\n=+\n\nThe OpenLDAP Public License/m);
  });

  await test.step('the tarball installs with no registry and an empty cache', async () => {
    await shell.run(`npm install --offline --global --prefix . '${join(folder, tarball)}'`);
    await admitsVisitor(shell, 'bin/postern');
  });
});

// Compiling the Rust takes minutes, so that is left to `npm run release -- --rebuild`.
test('the source archive builds the same extension, in another folder, time zone and locale', async () => {
  const folder = test.info().outputPath('source');
  const xpi = readFileSync(XPI);
  await unpack(await sourceArchive(''), folder);
  const inputsIn = (workspace) => wasmModules(workspace, null).map(({ inputs }) => inputs);
  expect(inputsIn(join(folder, 'wasm-core'))).toEqual(inputsIn(wasmCore));

  // Bundled packages are copied, since their paths would differ through a link.
  const notices = Buffer.from(unzipSync(xpi)['LICENSES.txt']).toString();
  const bundled = new Set(notices.match(/^[^/\s]+(?=\S* \S+ \(npm\)$)/gm));
  bundled.delete('webpack');
  mkdirSync(join(folder, 'node_modules'));
  for (const name of readdirSync(join(root, 'node_modules'))) {
    const [from, to] = [root, folder].map((base) => join(base, 'node_modules', name));
    if (bundled.has(name)) cpSync(from, to, { recursive: true });
    else symlinkSync(from, to);
  }
  for (const path of ['wasm-core/pkg', 'dist/wasm-core/pkg']) {
    cpSync(join(root, path), join(folder, path), { recursive: true });
  }
  const build = "await (await import('./scripts/build/extension.js')).bundleExtension()";
  execFileSync(process.execPath, ['--input-type=module', '-e', build], {
    cwd: folder,
    env: { ...process.env, ...ELSEWHERE },
    stdio: 'inherit',
  });
  await requireSame(xpi, readFileSync(join(folder, 'dist/xpi/postern.xpi')));
});

test('a rebuild that differs is reported by file', async () => {
  const [same, old, changed] = ['same', 'old', 'new'].map((text) => strToU8(text));
  const archives = [zipSync({ a: same, b: old, c: same }), zipSync({ a: same, b: changed })];
  await expect(requireSame(...archives)).rejects.toThrow(/differs in b, c$/);
});

test('a permission that the notes do not explain stops the release', async () => {
  const manifest = strToU8(JSON.stringify({ permissions: ['storage', 'tabs'] }));
  const xpi = zipSync({ 'manifest.json': manifest });
  await expect(reviewerNotes(xpi)).rejects.toThrow(/does not explain tabs$/);
});

const LEAK = strToU8(`panicked at ${wasmCore}/equix/src/lib.rs `.repeat(9));
const LEAKY_FILES = {
  tarball: { 'dist/xpi/postern.xpi': zipSync({}), 'dist/leak.js': LEAK },
  extension: { 'dist/xpi/postern.xpi': zipSync({ 'leak.js': LEAK }) },
};
for (const [part, files] of Object.entries(LEAKY_FILES)) {
  test(`a path of this machine in the ${part} stops the release`, async () => {
    const [source, folder] = ['source', 'release'].map((name) => test.info().outputPath(name));
    const manifest = JSON.stringify({ name: 'postern', version, files: ['dist'] });
    for (const [path, bytes] of Object.entries({ ...files, 'package.json': manifest })) {
      mkdirSync(dirname(join(source, path)), { recursive: true });
      writeFileSync(join(source, path), bytes);
    }
    await expect(writeRelease(folder, TOOLCHAIN, { ...OFFLINE, source })).rejects.toThrow(
      /leak\.js.*path/,
    );
    expect(existsSync(folder)).toBe(false);
  });
}

test('a package from conda-forge that is not the pinned one stops the release', () => {
  const pin = { name: 'nodejs', version: '24.0.0', build: 'a', sha256: '1'.repeat(64) };
  requirePinned([pin], [pin]);
  expect(() => requirePinned([{ ...pin, sha256: '2'.repeat(64) }], [pin])).toThrow(
    /^nodejs .*checksum/,
  );
});

test('wrong arguments get the usage, and nothing is built', () => {
  for (const args of [['rpm'], ['--quick'], ['--fast=1'], ['deb', '--update-pins']]) {
    const { status, stderr } = spawnSync(process.execPath, ['scripts/release.js', ...args], {
      cwd: root,
    });
    expect([status, `${stderr}`]).toEqual([2, expect.stringMatching(/^postern: usage: /)]);
  }
});
