// Tabs that share a wallet lose no token, and never take the same one.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { expect, test } from '@playwright/test';
import { build } from 'vite';
import { launchChromium } from '../dist/e2e/support/chromium.js';
import { startFakeOnion } from '../dist/e2e/support/fake-onion.js';
import { launchFirefox } from '../dist/e2e/support/firefox.js';
import { skipWithout } from '../dist/e2e/support/programs.js';
import { ONION } from '../dist/e2e/support/servers.js';

const ROUNDS = 25;
const ENTRY = fileURLToPath(new URL('two-tabs-page.js', import.meta.url));

const BROWSERS = {
  chromium: async (port) => ({ ...(await launchChromium()), url: `http://127.0.0.1:${port}/` }),
  async 'firefox-esr'(port, keep) {
    const { socksPort, close } = await startFakeOnion({ [ONION]: port });
    keep(close);
    return { ...(await launchFirefox({ level: 'standard', socksPort })), url: `http://${ONION}/` };
  },
};

async function servePage() {
  const lib = { entry: ENTRY, formats: ['iife'], name: 'tab' };
  const [{ output }] = await build({
    configFile: false,
    logLevel: 'silent',
    build: { lib, write: false },
  });
  const server = createServer((_, response) => {
    response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' });
    response.end(`<script>${output[0].code}</script>`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

for (const [name, launch] of Object.entries(BROWSERS)) {
  test.describe(name, () => {
    skipWithout(test, name);
    const undo = [];
    let tabs;

    test.beforeAll(async () => {
      const server = await servePage();
      undo.unshift(() => server.close());
      const browser = await launch(server.address().port, (step) => undo.unshift(step));
      undo.unshift(browser.close);
      tabs = [browser.page, await browser.context.newPage()];
      await Promise.all(tabs.map((page) => page.goto(browser.url)));
    });
    test.afterAll(async () => {
      for (const step of undo.splice(0)) await step();
    });

    for (const kind of ['localStorage', 'wrapper', 'pageStorage']) {
      test(`two tabs share ${kind}`, async () => {
        const inEach = (step) =>
          Promise.all(
            tabs.map((page, at) =>
              page.evaluate(
                ([step, ...terms]) => tab[step](...terms),
                [step, kind, `${at}`, ROUNDS],
              ),
            ),
          );
        const added = (await inEach('add')).flat();
        const taken = (await inEach('take')).flat();
        expect(taken.sort()).toEqual(added.sort());
      });
    }

    test('a wallet in localStorage is used as it is, and pageStorage outlasts its page', async () => {
      const [first, second] = tabs;
      await first.evaluate(() => {
        const purses = [{ key: 'key', keyClass: 'work', notAfter: 4e9, tokens: ['a', 'b'] }];
        const wallet = { version: 1, purses, sightings: [], spends: [] };
        localStorage.setItem('postern:old.test', JSON.stringify(wallet));
      });
      expect(await first.evaluate(() => tab.balance('localStorage', 'old.test'))).toBe(2);
      await second.evaluate(() => tab.add('pageStorage', 'kept', 1));
      await second.reload();
      expect(await second.evaluate(() => tab.take('pageStorage', '', 1))).toEqual(['kept 0']);
    });

    test('a copy of sessionStorage does not spend the same tokens again', async () => {
      const [first, second] = tabs;
      await first.evaluate(() => tab.add('sessionStorage', 'own', 2));
      // As when a tab is duplicated.
      const copy = await first.evaluate(() => ({ ...sessionStorage }));
      await second.evaluate((items) => void Object.assign(sessionStorage, items), copy);
      const take = (page) => page.evaluate(() => tab.take('sessionStorage', '', 1));
      const taken = [await take(second), await take(first), await take(second)];
      expect(taken).toEqual([['own 1'], [], ['own 0']]);
    });
  });
}
