// A form that meets the challenge is sent once, whole, and nobody is blamed.

import { mkdtemp, rm, truncate, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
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
import { FORM_IS_OPEN, isInside, sendForm, shows, siteWithForm, visibleText } from './fixtures.js';

skipWithout(test, 'firefox-esr', 'chromium');
closeAfterEach();

const sendButton = (page) => page.getByRole('button', { name: 'Send the form' });
const guarding = (site, more) => ({ site, price: 1, rules: FORM_IS_OPEN, ...more });

test('a pass that ran out while the button waited is earned again, and a reload is warned of', async () => {
  const site = siteWithForm();
  const { page, context, origin } = await inChromium({}, guarding(site));
  await sendForm(page, origin);
  await sendButton(page).waitFor();
  // An hour later, the browser has let the cookie go.
  await context.clearCookies();
  await context.addInitScript('{ const { now } = Date; Date.now = () => now() + 3.6e6 }');
  await page.evaluate('{ const { now } = Date; Date.now = () => now() + 3.6e6 }; 0');
  await Promise.all([page.waitForEvent('load'), sendButton(page).click()]);
  await shows(page, /Send the form|did not work/);
  await sendButton(page).click({ timeout: 5000 });
  await isInside(page);
  expect(site.forms).toHaveLength(1);

  await context.clearCookies();
  await page.evaluate('sessionStorage.clear()');
  await page.reload();
  await shows(page, 'If you had sent the form before, the site may get it twice.');
});

for (const [name, open] of Object.entries({ Firefox: inFirefox, Chromium: inChromium })) {
  test(`in ${name}, 90 MB outlive the challenge, and further clicks send nothing`, async () => {
    const folder = await mkdtemp(join(tmpdir(), 'postern-upload-'));
    closingLater({ close: () => rm(folder, { recursive: true }) });
    const file = join(folder, 'film');
    await writeFile(file, '');
    await truncate(file, 90e6);
    const site = siteWithForm();
    let answer;
    site.beforeAnswer = () =>
      new Promise((resolve) => {
        answer = resolve;
      });
    const { page, origin } = await open({}, guarding(site));
    await page.goto(`${origin}/form`);
    await page.locator('[type=file]').setInputFiles(file);
    await page.getByRole('button', { name: 'Go' }).click({ noWaitAfter: true });
    await sendButton(page).waitFor();

    // No driver can look into a page that is being left, so the page keeps clicking by itself.
    await page.evaluate(() => {
      const button = document.querySelector('#action');
      const { left, top, width, height } = button.getBoundingClientRect();
      const click = () => {
        for (let y = top + 1; y < top + height; y += 8)
          document.elementFromPoint(left + width / 2, y).click();
      };
      button.addEventListener('click', () => setInterval(click, 100));
    });
    await sendButton(page).click({ noWaitAfter: true });
    await expect.poll(() => site.forms.length).toBe(1);
    await new Promise((resolve) => setTimeout(resolve, 500));
    answer();
    await isInside(page);
    expect(site.forms.map(({ bytes }) => Math.round(bytes / 1e6))).toEqual([90]);
  });
}

test.describe('under Referrer-Policy: no-referrer', () => {
  const NO_REFERRER = { 'referrer-policy': 'no-referrer' };
  /** As in Chromium at an onion address, which it deems insecure. */
  const intercept = (gate) => (request, response) => {
    for (const name of ['site', 'mode', 'dest', 'user'])
      delete request.headers[`sec-fetch-${name}`];
    gate(request, response);
  };

  test("the site's own form is sent, by the browser's reload alone", async () => {
    const site = siteWithForm(NO_REFERRER);
    const opened = await inChromium({}, guarding(site, { intercept }));
    const { page, context, origin } = opened;
    // The second comes with a cookie, as a form on a sibling subdomain would too.
    for (const count of [1, 2]) {
      await sendForm(page, origin);
      await shows(page, 'Ready. Reload to send it.');
      await page.reload();
      await isInside(page);
      expect(site.forms).toHaveLength(count);
      await context.addCookies([{ name: 'postern', value: 'stale', url: origin }]);
    }
    const posts = opened.site.atSite.filter(({ url }) => url === '/sent');
    expect(posts.map(({ headers }) => headers.origin)).toEqual(['null', 'null']);
  });

  test('a challenged frame opens in its place, and an address that is a download arrives', async () => {
    const site = createServer(({ url }, response) => {
      if (url === '/file') return response.setHeader('content-disposition', 'attachment').end('a');
      response.writeHead(200, { 'content-type': 'text/html', ...NO_REFERRER });
      response.end(url === '/form' ? 'Outer <iframe src="/inner"></iframe>' : 'Inner');
    });
    const { page, context, origin } = await inChromium({}, guarding(site, { intercept }));
    await page.goto(`${origin}/form`);
    await shows(page, /^Outer Inner$/);

    await context.clearCookies();
    const tab = await context.newPage();
    const download = tab.waitForEvent('download');
    await tab.goto(`${origin}/file`, { waitUntil: 'commit' });
    expect(await (await download).failure()).toBeNull();
  });

  test("another site's form is not", async () => {
    const site = siteWithForm();
    const { page, origin } = await inChromium({}, guarding(site, { intercept }));
    const foreign = closingLater(
      await listenOnLoopback((_request, response) => {
        response.writeHead(200, { 'content-type': 'text/html', ...NO_REFERRER });
        response.end(`<form method="post" action="${origin}/sent"><button>Go</button></form>`);
      }),
    );
    await sendForm(page, `http://localhost:${foreign.port}`);
    await shows(page, 'Ready. Reload to send it.');
    expect(await visibleText(page)).not.toContain('Send the form');
    await page.reload();
    await shows(page, 'This form came from another site.');
    await capture(page, 'foreign');
    expect(site.forms).toEqual([]);
  });
});

test('in Chromium, an address with a fragment opens at its place', async () => {
  const { page, origin } = await inChromium({}, guarding(siteWithForm()));
  await page.goto(`${origin}/a?b#place`, { waitUntil: 'commit' });
  await isInside(page);
  await expect(page.locator('#place')).toBeInViewport();
  expect(page.url()).toBe(`${origin}/a?b#place`);
});
