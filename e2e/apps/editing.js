// The story that every application with pages goes through.

import { expect } from '@playwright/test';
import { SITE, test } from './fixtures.js';

export const EDIT = 'Begun on a calm day, and saved in a flood.';

const isRedirect = (response) => response.status() >= 300 && response.status() < 400;

/** `editor` has the application's own steps, and says where the flood aims. */
export async function editThroughFlood(gate, page, editor) {
  const screenshot = (name) => page.screenshot({ path: test.info().outputPath(`${name}.png`) });

  await test.step('logs in and begins an edit on a calm day', async () => {
    await editor.logIn();
    await editor.begin();
    await screenshot('1-begun');
    expect(await editor.stored()).not.toContain(EDIT);
  });

  await test.step('a flood makes the gate engage, and outlasts a pass', async () => {
    await gate.flood(editor.flood);
    await gate.outlastPass();
  });

  await test.step('saves as a member, while strangers are challenged', async () => {
    await gate.whileEngaged(async () => {
      expect(await gate.asMember(editor.save)).toBeGreaterThan(0);
    });
    await screenshot('2-saved');
    expect(await editor.stored()).toContain(EDIT);
    expect(await gate.admitted('work'), 'requests paid for with work').toBe(0);
  });

  await test.step('is a stranger after logging out', async () => {
    const load = () => statusInNewTab(page, '/no-such-page');
    expect(await load(), "the site's own answer, before the logout").toBe(404);

    const statuses = [];
    page.context().on('response', (response) => {
      const isPage = response.request().isNavigationRequest() && !isRedirect(response);
      if (isPage) statuses.push(response.status());
    });
    await editor.logOut();
    await expect.poll(() => statuses, 'the page that follows the logout').not.toEqual([]);

    await gate.whileEngaged(async () => expect(await gate.asMember(load)).toBe(0));
    // If the logout led to a challenge, the first tab may have paid for a pass since.
    expect(statuses, 'the pages since the logout').toContain(401);
  });
}

/** An open page may navigate by itself after a logout, which would interrupt a `goto`. */
async function statusInNewTab(page, path) {
  const tab = await page.context().newPage();
  const response = await tab.goto(`${SITE}${path}`, { waitUntil: 'commit' });
  await tab.close();
  await page.bringToFront();
  return response.status();
}
