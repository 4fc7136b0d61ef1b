// JupyterLab, unchanged, behind a gate with examples/jupyter.toml.

import { expect } from '@playwright/test';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { PASSWORD } from './account.js';
import { EDIT, editThroughFlood } from './editing.js';
import { exampleFile, SITE, test } from './fixtures.js';
import { NOTEBOOK, startJupyter } from './jupyter.js';

skipWithout(test, 'jupyter-lab', 'firefox-esr');

/** Its one thread serves nobody while it checks a password. */
const FLOOD = {
  path: '/login?password=wrong&_xsrf=any',
  fetchMethod: 'POST',
  headers: { cookie: '_xsrf=any; username-forged=1' },
};

test('a notebook that is changed on a calm day is saved and run in a flood', async ({ stage }) => {
  const { site, gate } = await stage.open(startJupyter, exampleFile('jupyter'));
  const page = await stage.browser('standard');
  const cell = page.locator('.jp-Notebook .jp-Cell .cm-content').first();
  const kernelIsIdle = () => expect(page.locator('#jp-main-statusbar')).toContainText('| Idle');
  await editThroughFlood(gate, page, {
    flood: FLOOD,
    async logIn() {
      await page.goto(`${SITE}/lab/tree/${NOTEBOOK}`);
      await page.fill('#password_input', PASSWORD);
      await page.click('#login_submit');
      await kernelIsIdle();
    },
    async begin() {
      await cell.fill(`print("${EDIT}".upper())`);
      await expect(page.locator('.lm-TabBar-tab.jp-mod-dirty')).toBeVisible();
    },
    async save() {
      await cell.press('Control+s');
      await expect(page.locator('.lm-TabBar-tab.jp-mod-dirty')).toHaveCount(0);
      // After a reload, the cell runs over a WebSocket that was opened in the flood.
      await page.reload();
      await kernelIsIdle();
      await cell.press('Control+Enter');
      await expect(page.locator('.jp-OutputArea-output')).toContainText(EDIT.toUpperCase());
      await cell.press('Control+s');
      await expect.poll(site.stored).toContain(EDIT.toUpperCase());
    },
    stored: site.stored,
    async logOut() {
      await page.getByRole('menuitem', { name: 'File', exact: true }).click();
      await page.getByRole('menuitem', { name: 'Log Out' }).click();
    },
  });
});
