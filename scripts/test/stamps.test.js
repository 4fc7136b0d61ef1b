import { rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hashFiles, isCurrent, writeStamp } from '../build/stamps.js';
import { scratch } from './scratch.js';

function stampedFolder() {
  const folder = scratch({ source: '1', output: '2', unlisted: '3' });
  const at = (name) => join(folder, name);
  writeStamp(at('cache/stamp'), hashFiles(['source', 'output', 'absent'].map(at)));
  return at;
}

test('a stamp stays current while the files that it lists keep their contents', () => {
  const at = stampedFolder();
  utimesSync(at('source'), 0, 0);
  writeFileSync(at('unlisted'), 'changed');
  expect(isCurrent(at('cache/stamp'), [at('source')])).toBe(true);
});

test.each([
  ['a file changes', (at) => writeFileSync(at('source'), '4')],
  ['a file is deleted', (at) => rmSync(at('output'))],
  ['a file appears', (at) => writeFileSync(at('absent'), '')],
  ['the stamp is deleted', (at) => rmSync(at('cache/stamp'))],
])('a step is stale once %s', (_, change) => {
  const at = stampedFolder();
  change(at);
  expect(isCurrent(at('cache/stamp'))).toBe(false);
});

test('a step is stale once it has an input that its stamp does not list', () => {
  const at = stampedFolder();
  expect(isCurrent(at('cache/stamp'), [at('unlisted')])).toBe(false);
});
