/** The SDK of Postern 0.1.0, as it was built, still earns and spends. */

import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { startGateCommand } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { GREETING, grantingSite } from '../support/site.js';

async function firstSdk() {
  const folder = scratchFolder();
  const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  execFileSync('tar', ['-xzf', pathOf('vectors/first-sdk.tar.gz'), '-C', folder]);
  symlinkSync(pathOf('../../../node_modules'), join(folder, 'node_modules'));
  return import(pathToFileURL(join(folder, 'dist/sdk-ts/index.js')));
}

test('it earns by work and by grant, and spends both kinds', async () => {
  const { Postern } = await firstSdk();
  const { origin } = await startGateCommand({ site: await grantingSite(), flags: ['--price', 2] });
  const storage = new Map();
  const visitor = () => new Postern({ origin, storage });
  const balances = () => Promise.all(['work', 'member'].map((it) => visitor().balance(it)));

  expect(await visitor().stock(4)).toBe(4);
  const page = await visitor().fetch('/', { headers: { 'x-grant': '10; subject="a"' } });
  expect(await page.text()).toBe(GREETING);
  expect(await balances()).toEqual([3, 10]);
  expect((await visitor().fetch('/')).status).toBe(200);
  expect(await balances()).toEqual([3, 9]);
});
