import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@playwright/test';
import { strToU8, unzipSync, zipSync } from 'fflate';
import { writeRelease } from '../../scripts/build/release.js';
import { root, wasmCore } from '../../scripts/lib/paths.js';

const TOOLCHAIN = '/opt/rust';
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

test('a release is the tarball and the extension, with their notices and checksums', async () => {
  const folder = test.info().outputPath('release');
  const [tarball, xpi] = [`postern-${version}.tgz`, `postern-${version}.xpi`];
  expect(await writeRelease(folder, TOOLCHAIN)).toEqual(['SHA256SUMS', tarball, xpi]);

  const read = (name) => readFileSync(join(folder, name));
  const sumOf = (name) => createHash('sha256').update(read(name)).digest('hex');
  expect(`${read('SHA256SUMS')}`).toBe(`${sumOf(tarball)}  ${tarball}\n${sumOf(xpi)}  ${xpi}\n`);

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
