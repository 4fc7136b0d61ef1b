import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { refuseHostPaths } from '../build/host-paths.js';
import { listFiles, mirror, prune } from '../lib/files.js';
import { cargoHome, root } from '../lib/paths.js';
import { scratch } from './scratch.js';

const toolchain = '/opt/rust tools';
const moduleWith = (text) => join(scratch({ module: `\0asm${text}\0` }), 'module');

test.each([
  ['the clone', join(root, 'wasm-core/equix/src/lib.rs')],
  ['the clone, as a URL', pathToFileURL(join(root, 'dist/sdk-ts/index.js')).href],
  ["Cargo's home", join(cargoHome, 'registry/src/sha2/lib.rs')],
  ['the toolchain', '/opt/rust tools/lib/rustlib/src/lib.rs'],
  ['the toolchain, as a URL', 'file:///opt/rust%20tools/lib/rustlib/src/lib.rs'],
  ["the user's home", join(homedir(), 'notes')],
])('output that names %s is refused and deleted', (_, path) => {
  const file = moduleWith(path);
  expect(() => refuseHostPaths([file], toolchain)).toThrow("this machine's path");
  expect(existsSync(file)).toBe(false);
});

test('output with remapped paths is accepted', () => {
  const file = moduleWith('cargo/registry/src/sha2/lib.rs equix/src/lib.rs');
  refuseHostPaths([file], toolchain);
  expect(existsSync(file)).toBe(true);
});

test('mirroring adds, replaces and deletes, and leaves an unchanged file alone', () => {
  const source = scratch({ same: '1', changed: 'new', 'deep/added': '3' });
  const target = scratch({ same: '1', changed: 'old', 'stale/file': '4' });
  const { ino } = statSync(join(target, 'same'));
  mirror(source, target);
  expect(listFiles(target)).toEqual(['changed', 'deep/added', 'same']);
  expect(readFileSync(join(target, 'changed'), 'utf8')).toBe('new');
  expect(statSync(join(target, 'same')).ino).toBe(ino);
});

test('pruning removes only the folders that it emptied', () => {
  const folder = scratch({ 'a/b/stale': '', 'c/stale': '', 'c/kept': '' });
  mkdirSync(join(folder, 'empty'));
  prune(folder, (file) => file.endsWith('kept'));
  expect(readdirSync(folder, { recursive: true }).sort()).toEqual(['c', 'c/kept', 'empty']);
});
