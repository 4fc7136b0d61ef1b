// DokuWiki, unchanged, behind a gate with examples/dokuwiki.toml.

import { existsSync } from 'node:fs';
import { expect } from '@playwright/test';
import { CODE } from '../../dist/bench/siege/wiki/contents.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { PASSWORD, USER } from './account.js';
import { startDokuWiki } from './dokuwiki.js';
import { EDIT, editThroughFlood } from './editing.js';
import { CURL, exampleFile, recipe, SITE, test } from './fixtures.js';

skipWithout(test, 'php', 'nginx', 'firefox-esr', 'curl');
test.skip(!existsSync(CODE), "this needs Debian's dokuwiki");

const SETTINGS = exampleFile('dokuwiki');
/** It checks a password for each, which is slow on purpose. */
const FLOOD = { path: `/doku.php?id=start&u=${USER}&p=wrong` };

for (const level of ['standard', 'safest']) {
  test(`at ${level}, an edit that is begun on a calm day is saved in a flood`, async ({
    stage,
  }) => {
    const { site, gate } = await stage.open(startDokuWiki, SETTINGS);
    const page = await stage.browser(level);
    // Only these ways of typing and clicking work at Safest.
    const type = (selector, text) => page.locator(selector).pressSequentially(text);
    const click = (selector) => page.locator(selector).click({ force: true });
    await editThroughFlood(gate, page, {
      flood: FLOOD,
      async logIn() {
        await page.goto(`${SITE}/doku.php?id=start&do=login`);
        await type('#dw__login [name=u]', USER);
        await type('#dw__login [name=p]', PASSWORD);
        await click('#dw__login [type=submit]');
        await page.locator('#dokuwiki__usertools .logout').waitFor();
      },
      async begin() {
        await page.goto(`${SITE}/doku.php?id=start&do=edit`);
        await page.locator('#wiki__text').press('Control+End');
        await type('#wiki__text', EDIT);
      },
      async save() {
        await click('#edbtn__save');
        await page.locator('.mode_show .page p', { hasText: EDIT }).waitFor();
        await page.waitForLoadState();
      },
      stored: site.stored,
      logOut: () => click('#dokuwiki__usertools .logout a'),
    });
  });
}

test('the feed can be read with a key, in a flood and in siege mode', async ({ stage }) => {
  const { gate } = await stage.open(startDokuWiki, SETTINGS);
  const run = await stage.terminal({ KEY: await gate.run('access', 'add', 'reader') });
  const readFeed = async () => expect(await run(recipe(/feed\.php/))).toContain('<rdf:RDF');

  await gate.flood(FLOOD);
  await gate.whileEngaged(async () => expect(await gate.asMember(readFeed)).toBe(1));

  await gate.switchToSiege();
  await readFeed();
  await expect(run(`${CURL} --fail ${SITE}/feed.php`)).rejects.toThrow('error: 503');
});
