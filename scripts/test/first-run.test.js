// `npm start` and then `npm run build`, in a copy of the clone. The copy is given the modules that
// this clone has compiled, since compiling them again takes minutes.

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { Command } from 'commander';
import { expect, onTestFinished, test } from 'vitest';
import { addDemoCommand } from '#service/cli/demo-command.js';
import { needsExtension } from '../build/demo.js';
import { STAND_INS } from '../build/stand-ins.js';
import { startModules } from '../build/wasm.js';
import { checksumLine } from '../lib/checksum.js';
import { listFiles } from '../lib/files.js';
import { root } from '../lib/paths.js';
import { together } from '../lib/together.js';
import { setUpRust } from '../setup/rust.js';
import { scratch } from './scratch.js';

const NOT_SOURCES = ['.git', 'dist', 'node_modules', 'release', 'test-results'];
const KEY = 'ab'.repeat(32);

function copyClone() {
  const clone = scratch();
  for (const name of readdirSync(root).filter((it) => !NOT_SOURCES.includes(it))) {
    const filter = (path) => !['node_modules', 'target'].includes(basename(path));
    cpSync(join(root, name), join(clone, name), { recursive: true, filter });
  }
  // Bundled packages are copied, since their paths would differ through a link.
  const bundled = readFileSync(join(root, 'dist/LICENSES.txt'), 'utf8');
  mkdirSync(join(clone, 'node_modules'));
  for (const name of readdirSync(join(root, 'node_modules')).filter((it) => it !== '.cache')) {
    const [from, to] = [root, clone].map((base) => join(base, 'node_modules', name));
    const isBundled =
      name !== 'webpack' && [' ', '/'].some((it) => bundled.includes(`\n${name}${it}`));
    if (isBundled) cpSync(from, to, { recursive: true });
    else symlinkSync(from, to);
  }
  return clone;
}

const slowModules = (clone) =>
  Object.keys(STAND_INS).flatMap((name) =>
    [name, `${name}.inputs`].map((file) => join(clone, 'wasm-core/pkg', file)),
  );

function checksums(clone) {
  const dist = join(clone, 'dist');
  return listFiles(dist).map((file) => checksumLine(file, readFileSync(join(dist, file))));
}

const runIn = (cwd, program, ...args) => promisify(execFile)(program, args, { cwd });

/** Resolves to the commands that the demo prints, once it is ready. */
async function startDemo(cwd) {
  const args = ['scripts/start.js', '--listen', '127.0.0.1:0', '--price', '1'];
  const child = spawn(process.execPath, args, { cwd });
  const closed = once(child, 'close');
  const stop = () => {
    child.kill();
    return closed;
  };
  onTestFinished(stop);
  let output = '';
  await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        output += text;
        if (output.includes('Ctrl-C stops it')) resolve();
      });
    }
    void closed.then(() => reject(new Error(output)));
  });
  const commands = Array.from(output.matchAll(/npx postern (.+)/g), ([, it]) => it.split(' '));
  return { commands, stop };
}

test('the demo runs whole from its own build, and a later build is the full one', async () => {
  const clone = copyClone();
  const node = (...args) => runIn(clone, process.execPath, ...args);
  const postern = (...args) => node('dist/service-node/cli/main.js', ...args);
  for (const path of slowModules(clone)) rmSync(path, { recursive: true });
  // Made here, where cargo has compiled all that the table depends on.
  await together(Object.values(startModules(await setUpRust(), STAND_INS, clone)));

  const demo = await startDemo(clone);
  const [fetch, lookup] = demo.commands;
  expect((await postern(...fetch)).stdout).toContain('</html>');
  expect((await postern(...lookup)).stdout).toContain('suggested effort 120');
  for (const needsMore of [
    ['relay', 'card', '--data', scratch(), '--url', 'http://127.0.0.1:1'],
    [...lookup.slice(0, -1), `${lookup.at(-1)}#ring=${KEY}`],
    [...lookup.slice(0, -1), `${lookup.at(-1)}#enclave=${KEY}`],
  ]) {
    await expect(postern(...needsMore)).rejects.toThrow('run "npm run build"');
  }
  await demo.stop();

  // The pages are bundled as soon as the solver is there, so they must read no other module.
  const stamp = readFileSync(join(clone, 'node_modules/.cache/postern/bundles-demo.json'), 'utf8');
  expect(new Set(stamp.match(/(?<=wasm-core\/pkg\/)\w+(?=\/\w+\.(js|wasm)":"\w)/g))).toEqual(
    new Set(['solver']),
  );

  const pack = await runIn(clone, 'npm', 'pack', '--ignore-scripts', '--dry-run', '--json');
  const packed = JSON.parse(pack.stdout)[0].files.map(({ path }) => path);
  expect(packed).toContain('package.json');
  expect(packed.filter((path) => path.startsWith('dist/'))).toEqual([]);

  for (const [at, path] of slowModules(clone).entries()) {
    rmSync(path, { recursive: true });
    cpSync(slowModules(root)[at], path, { recursive: true });
  }
  await node('scripts/build.js');
  expect(checksums(clone)).toEqual(checksums(root));

  await (await startDemo(clone)).stop();
  expect(checksums(clone)).toEqual(checksums(root));
}, 600_000);

test('a stand-in takes the place only of a module that was never built', async () => {
  const clone = scratch();
  const packages = (base) => join(base, 'wasm-core/pkg');
  cpSync(packages(root), packages(clone), { recursive: true });
  rmSync(join(packages(clone), 'hornet.inputs'));
  await together(Object.values(startModules(await setUpRust(), STAND_INS, clone)));

  const full = checksums(root);
  const differing = checksums(clone).filter((line) => !full.includes(line));
  expect(differing.map((line) => basename(line))).toEqual(['hornet.js', 'hornet_bg.wasm']);
});

test("the extension is built for just those of the demo's flags that open Firefox", () => {
  const program = new Command();
  addDemoCommand(program);
  const { options } = program.commands[0];
  const opensFirefox = ({ long, implied }) => long === '--browser' || implied?.browser === true;
  for (const option of options) {
    expect(needsExtension([option.long]), option.long).toBe(opensFirefox(option));
    expect(needsExtension([`${option.long}=x`]), option.long).toBe(opensFirefox(option));
  }
});
