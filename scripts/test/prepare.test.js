// When npm's `prepare` hook builds. npm and git are real; the build only leaves a mark.

import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readIfPresent } from '../lib/files.js';
import { root } from '../lib/paths.js';
import { scratch } from './scratch.js';

const { prepare } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).scripts;
const manifest = { name: 'postern', version: '1.0.0', type: 'module', scripts: { prepare } };

function makeClone() {
  const clone = scratch({
    'package.json': JSON.stringify(manifest),
    'scripts/setup/index.js': 'export const setUp = () => {};',
    'scripts/build/index.js': `import { appendFileSync } from 'node:fs';
      export const build = () => appendFileSync('marks', 'built');`,
  });
  for (const path of ['scripts/prepare.js', 'scripts/lib']) {
    cpSync(join(root, path), join(clone, path), { recursive: true });
  }
  return clone;
}

function npm(cwd, ...args) {
  const env = {
    PATH: process.env.PATH,
    HOME: scratch({}),
    npm_config_offline: 'true',
    npm_config_prefix: scratch(),
  };
  execFileSync('npm', [...args, '--silent'], { cwd, env });
}

test("installing the clone's own packages builds nothing, and packing it does", () => {
  const clone = makeClone();
  npm(clone, 'install');
  npm(clone, 'pack', '--ignore-scripts');
  expect(readIfPresent(join(clone, 'marks'))).toBeUndefined();
  npm(clone, 'pack');
  expect(readIfPresent(join(clone, 'marks'))).toBe('built');
});

test('installing from a git URL builds once', () => {
  const clone = makeClone();
  const env = { PATH: process.env.PATH };
  const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.org'];
  for (const command of ['init', 'add .', 'commit --message=Start']) {
    execFileSync('git', [...author, ...command.split(' ')], { cwd: clone, env, stdio: 'pipe' });
  }
  const project = scratch({ 'package.json': '{}' });
  npm(project, 'install', `git+file://${clone}`);
  expect(readIfPresent(join(project, 'node_modules/postern/marks'))).toBe('built');
});

test.each([
  [['install', '--global', '.'], 'built'],
  [['link'], 'built'],
  [['install'], undefined],
])("after the demo's build, npm %j leaves the mark %j", (args, mark) => {
  const clone = makeClone();
  mkdirSync(join(clone, 'dist'));
  writeFileSync(join(clone, 'dist/.npmignore'), '*');
  npm(clone, ...args);
  expect(readIfPresent(join(clone, 'marks'))).toBe(mark);
});
