/** A gate must fit a small host, so it runs from a copy of the build that has no PIR in it. */

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { gateArguments } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { addressOf } from '../support/gate.js';
import { ask, NAVIGATION, until } from '../support/http.js';
import { GREETING, startSite } from '../support/site.js';
import { mintTokens, spend } from '../support/tokens.js';

const ROOT = fileURLToPath(new URL('../../../', import.meta.url));
const BUILD = ['package.json', 'dist/page', 'dist/sdk-ts', 'dist/service-node', 'dist/wasm-core'];
const PIR = [
  'dist/wasm-core/pkg/query',
  'dist/wasm-core/pkg/table',
  'dist/sdk-ts/lookup/lattice/retrieve.js',
  'dist/service-node/directory/lattice/served-table.js',
  'dist/service-node/directory/lattice/table-worker.js',
];

function commandWithoutPir() {
  const copy = scratchFolder();
  for (const path of BUILD) cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  for (const path of PIR) rmSync(join(copy, path), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  return join(copy, 'dist/service-node/cli/main.js');
}

test('a gate challenges, issues, admits and stops with no PIR code to load', async () => {
  const main = commandWithoutPir();
  const usual = gateArguments({ site: await startSite(), data: scratchFolder() });
  const flags = ['--mode', 'siege', '--price', '1', '--admin', '127.0.0.1:0'];
  const child = spawn(process.execPath, [main, ...usual, ...flags]);
  onTestFinished(() => child.kill('SIGKILL'));
  const closed = once(child, 'close');
  let log = '';
  child.stderr.on('data', (text) => {
    log += text;
  });
  await until(() => child.exitCode !== null || log.includes('siege mode'));
  expect(log).toContain('siege mode');
  const gate = addressOf(/gate listening on http:\/\/(\S+)/.exec(log)[1]);

  expect((await ask(gate, '/', { headers: NAVIGATION })).status).toBe(401);
  const [token] = await mintTokens(gate);
  expect(await spend(gate, token)).toMatchObject({ status: 200, text: GREETING });
  child.kill('SIGTERM');
  expect(await closed).toEqual([0, null]);
  expect(log).toMatch(/^(postern: (admin listener|gate listening) .*\n){2}$/);

  // What does need PIR fails in that copy.
  const directory = ['directory', '--listen', '127.0.0.1:0', '--data', scratchFolder()];
  const { stderr } = spawnSync(process.execPath, [main, ...directory], { timeout: 30_000 });
  expect(String(stderr)).toMatch(/Cannot find module .*served-table/);
});
