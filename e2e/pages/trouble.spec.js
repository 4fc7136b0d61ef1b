// The pages for a site that is down, slow or full.

import { once } from 'node:events';
import { expect, test } from '@playwright/test';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { listenOnLoopback } from '../../dist/e2e/support/servers.js';
import {
  capture,
  closeAfterEach,
  closingLater,
  inChromium,
  inFirefox,
} from '../challenged-browser.js';
import { isInside, sendForm, shows, siteWithForm } from './fixtures.js';

skipWithout(test, 'firefox-esr', 'chromium');
closeAfterEach();

/** Resolves to a function that starts it again. */
async function stop(site) {
  const { port } = site.address();
  site.close().closeAllConnections();
  await once(site, 'close');
  return () => once(site.listen(port, '127.0.0.1'), 'listening');
}

test('at Safest, a page is tried again by itself, and a form only by the visitor', async () => {
  const site = siteWithForm();
  const { page, context, origin } = await inFirefox({ level: 'safest' }, { site, mode: 'open' });
  await page.goto(`${origin}/form`);
  const start = await stop(site);
  await page.getByRole('button', { name: 'Go' }).click({ noWaitAfter: true });
  await shows(page, /This site is not answering.*Your form was not sent\./);
  const tab = await context.newPage();
  await tab.goto(`${origin}/a`, { waitUntil: 'commit' });
  await shows(tab, /This site is not answering.*tries again by itself/);
  await start();
  await isInside(tab);
  expect(site.forms).toEqual([]);
  await page.reload();
  await isInside(page);
  expect(site.forms).toHaveLength(1);
});

test('the retry of a link from another site gains no Strict cookie', async () => {
  const site = siteWithForm({ 'set-cookie': 'session=1; SameSite=Strict' });
  const { page, origin, site: guarded } = await inChromium({}, { site, mode: 'open' });
  await page.goto(origin);
  const foreign = closingLater(
    await listenOnLoopback((_request, response) =>
      response.setHeader('content-type', 'text/html').end(`<a href="${origin}/a#b">Go</a>`),
    ),
  );
  const start = await stop(site);
  await page.goto(`http://localhost:${foreign.port}`);
  await page.getByRole('link').click();
  await shows(page, 'This site is not answering');
  await capture(page, 'down');
  await start();
  await isInside(page);
  const { headers } = guarded.atSite.find(({ url }) => url === '/a');
  expect([headers.cookie, headers['sec-fetch-site']]).toEqual([undefined, 'cross-site']);
});

test('a form that the site got may have arrived, and one that found it full has not', async () => {
  const site = siteWithForm();
  const options = { site, mode: 'auto', upstreamTimeout: 1 };
  const { page, origin, site: guarded } = await inChromium({}, options);
  site.beforeAnswer = () => new Promise(() => {});
  await sendForm(page, origin);
  await shows(page, /This site is taking too long.*Your form may have arrived\./);
  await capture(page, 'slow-form');

  await page.goto(`${origin}/form`);
  guarded.gate.policy.enter = ({ turnAway }) => turnAway('site-busy');
  await page.getByRole('button', { name: 'Go' }).click();
  await shows(page, /This site is full at the moment.*Your form was not sent\./);
  expect(await page.locator('[http-equiv]').count()).toBe(0);
  expect(site.forms).toHaveLength(1);
});
