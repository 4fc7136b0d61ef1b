// Gates that ask for many tokens, or that queue an open page's requests in place of refusing them.

import { expect, test } from '@playwright/test';
import { clickToolbarButton, closePopup, toolbarButton } from '../../dist/e2e/support/extension.js';
import { pageSays, popupSays, useExtension } from './fixtures.js';
import { onionSite, setOptions, stockedSite, useBrowser } from './test-gates.js';

useExtension();
const browser = useBrowser();

const textAt = (url) => browser.page.evaluate((url) => fetch(url).then((it) => it.text()), url);
const asking = (site) => site.log.filter(({ headers }) => headers['postern-token'] === 'none');
const queueing = (reply, { headers, token }) =>
  reply.status === 401 && !token && !headers['postern-token']
    ? { headers: reply.headers, body: 'queued' }
    : undefined;

test('after one request has queued, the next gets a pass, and calm days show nothing', async () => {
  const site = await stockedSite(browser.page, {
    mode: 'open',
    need: 2,
    tamper: { site: queueing },
  });
  expect(await textAt('/calm')).toContain('welcome');
  site.options.mode = 'siege';
  expect(await textAt('/first')).toBe('queued');
  expect(await textAt('/second')).toContain('welcome');
  expect(await textAt('/third')).toContain('welcome');
  expect(asking(site).map(({ url }) => url)).toEqual(['/second']);
  expect(site.paidInto(site.hits('/third')[0])).toBe(2);
});

test('it stops asking to be challenged as soon as the flood is over', async () => {
  const site = await stockedSite(browser.page, { need: 1, tamper: { site: queueing } });
  expect(await textAt('/first')).toBe('queued');
  site.options.mode = 'open';
  for (const path of ['/second', '/third']) await textAt(path);
  expect(asking(site).map(({ url }) => url)).toEqual(['/second']);
  expect(site.tokensShown()).toEqual([]);
});

test('a request that it cannot pay for goes back to the queue', async () => {
  const site = await stockedSite(browser.page, { need: 1, tamper: { site: queueing } });
  site.options.challenge = { issuer: 'elsewhere.onion' };
  expect([await textAt('/first'), await textAt('/second')]).toEqual(['queued', 'queued']);
  expect(site.hits('/second')).toHaveLength(2);
});

test('a site that is not allowed gets the badge and nothing else', async () => {
  const site = await onionSite({ mode: 'open', need: 1, tamper: { site: queueing } });
  await browser.page.goto(site.origin);
  site.options.mode = 'siege';
  expect([await textAt('/first'), await textAt('/second')]).toEqual(['queued', 'queued']);
  await expect.poll(async () => (await toolbarButton(browser.page)).badge).toBe('?');
  expect([asking(site), site.dealings()]).toEqual([[], []]);
});

test('past the cap it asks, and "Keep working" goes on with the same pass', async () => {
  const { page } = browser;
  const site = await stockedSite(page, { need: 12, price: 8000 });
  await setOptions(browser, { allSites: false, capSeconds: 1 });
  await page.goto(`${site.origin}/dear`);
  const popup = await clickToolbarButton(page);
  await popupSays(popup, /Keep working\?/);
  expect([site.tokensShown().length, site.admitted.at(-1).url]).toEqual([7, '/']);

  site.options.price = 1;
  await popup.click('#retry');
  await pageSays(page, 'welcome to /dear');
  await closePopup(page);
  expect([site.tokensShown().length, site.paidInto(site.hits('/dear').at(-1))]).toEqual([8, 12]);
});
