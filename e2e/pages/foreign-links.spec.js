// A link from another site, under NoScript's protection of tabs.

import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@playwright/test';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { launchFirefox } from '../../dist/e2e/support/firefox.js';
import { pressReload } from '../../dist/e2e/support/firefox-ui.js';
import {
  BRIEF_ACTIVATION,
  FOREIGN_ONION,
  followForeignLink,
  startForeignSite,
} from '../../dist/e2e/support/foreign-site.js';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { ONION } from '../../dist/e2e/support/servers.js';
import { capture, closeAfterEach, closingLater, isPayment } from '../challenged-browser.js';
import { isInside, shows, siteWithForm, visibleText } from './fixtures.js';

skipWithout(test, 'firefox-esr');
closeAfterEach();

/** Each under a name of its own, so that each needs a pass. */
const LINKS = ['new-tab', 'middle-click', 'same-tab'].map((kind, at) => ({
  kind,
  name: ONION.replace('postern', `poster${at + 2}`),
}));
/** The work outlasts the time for which Firefox ascribes a load to the last click. */
const intercept = (gate) => async (request, response) => {
  if (isPayment(request)) await sleep(1200);
  gate(request, response);
};

for (const level of ['standard', 'safer', 'safest']) {
  test(`at ${level}, it gets in with at most one click, in a new tab or not`, async () => {
    const site = closingLater(
      await startGuardedSite({ site: siteWithForm(), price: 1, intercept }),
    );
    const foreign = closingLater(await startForeignSite());
    const sites = Object.fromEntries(LINKS.map(({ name }) => [name, site.port]));
    const { socksPort } = closingLater(
      await startFakeOnion({ ...sites, [FOREIGN_ONION]: foreign.port }),
    );
    const { context } = closingLater(
      await launchFirefox({ level, socksPort, prefs: BRIEF_ACTIVATION }),
    );
    const tabs = [];
    for (const { kind, name } of LINKS) {
      tabs.push(await followForeignLink(await context.newPage(), `http://${name}/a?b#place`, kind));
    }

    // Looking into a tab counts as the visitor's action, so each first reloads unobserved.
    const loads = () => site.atGate.filter(({ url }) => url === '/a?b').length;
    if (level !== 'safest') await expect.poll(loads).toBe(2 * LINKS.length);
    const clicks = [];
    for (const tab of tabs) {
      await tab.bringToFront();
      await shows(tab, /^Site |Open the page|Reload this page now/);
      const said = await visibleText(tab);
      clicks.push(said.startsWith('Site ') ? 0 : 1);
      if (said.includes('Open the page')) {
        if (tab === tabs[0]) await capture(tab, 'one-click');
        await tab.getByRole('button', { name: 'Open the page' }).click({ noWaitAfter: true });
      } else if (said.includes('Reload this page now')) {
        await pressReload(tab);
      }
      await isInside(tab);
      expect(await tab.evaluate('location.hash')).toBe('#place');
    }
    expect(clicks).toEqual(level === 'safest' ? [1, 1, 1] : [1, 1, 0]);
    expect(site.issuances()).toBe(level === 'standard' ? LINKS.length : 0);
    const pages = site.atSite.filter(({ url }) => url === '/a?b');
    expect(pages.map(({ headers }) => headers['sec-fetch-site'])).toEqual(
      LINKS.map(() => 'cross-site'),
    );
  });
}
