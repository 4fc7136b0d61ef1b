import { execFileSync } from 'node:child_process';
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
import { expect, test } from '@playwright/test';
import { strToU8, unzipSync, zipSync } from 'fflate';
import { writeRelease } from '../../scripts/build/release.js';
import { reviewerNotes } from '../../scripts/build/reviewer-notes.js';
import { sourceArchive } from '../../scripts/build/source-archive.js';
import { wasmModules } from '../../scripts/build/wasm-modules.js';
import { unpack } from '../../scripts/build/zip.js';
import { ELSEWHERE, requireSame } from '../../scripts/checks/rebuild.js';
import { root, wasmCore } from '../../scripts/lib/paths.js';

const TOOLCHAIN = '/opt/rust';
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

const XPI = join(root, 'dist/xpi/postern.xpi');

test('a release is the tarball, the extension and its source, with notices, notes and checksums', async () => {
  const folder = test.info().outputPath('release');
  const [tarball, xpi] = [`postern-${version}.tgz`, `postern-${version}.xpi`];
  const [source, notes] = [`postern-${version}-source.zip`, `postern-${version}-reviewer-notes.md`];
  expect(await writeRelease(folder, TOOLCHAIN)).toEqual([
    'SHA256SUMS',
    notes,
    source,
    tarball,
    xpi,
  ]);

  const read = (name) => readFileSync(join(folder, name));
  const sumOf = (name) => createHash('sha256').update(read(name)).digest('hex');
  expect(`${read('SHA256SUMS')}`).toBe(
    [tarball, xpi, source, notes].map((name) => `${sumOf(name)}  ${name}\n`).join(''),
  );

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
    await expect(writeRelease(folder, TOOLCHAIN, source)).rejects.toThrow(/leak\.js.*path/);
    expect(existsSync(folder)).toBe(false);
  });
}
