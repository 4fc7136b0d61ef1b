// Work and spending end where the visitor's intent does.

import { expect, test } from '@playwright/test';
import {
  allowByClick,
  clickToolbarButton,
  closePopup,
  openOptions,
  toolbarButton,
} from '../../dist/e2e/support/extension.js';
import { BRIEF_ACTIVATION } from '../../dist/e2e/support/foreign-site.js';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { listenOnLoopback, ONION } from '../../dist/e2e/support/servers.js';
import { pageShows } from '../../dist/e2e/waiting/flooded-site.js';
import {
  arrival,
  browserFor,
  closingLater,
  ORIGIN,
  pageSays,
  popupSays,
  REFUSING_ALL,
  stockUp,
  useExtension,
  visitor,
  withTokens,
} from './fixtures.js';

useExtension();

test('links from another site cost one token, however many subdomains they invent', async () => {
  const FOREIGN = ONION.replace('postern', 'foreign');
  // A pass covers subdomains, so each has to be used up by its first page.
  const site = closingLater(await startGuardedSite({ mode: 'open', price: 4, passRequests: 1 }));
  const foreign = closingLater(
    await listenOnLoopback(({ url }, response) => {
      const [, subdomain] = url.split('?');
      response.writeHead(200, {
        'content-type': 'text/html',
        ...(subdomain === 'sandboxed' && { 'content-security-policy': 'sandbox' }),
      });
      response.end(`<a href="http://${subdomain}.${ONION}/">Go</a>`);
    }),
  );
  // A refresh of the challenge page soon after the click would count as a second click.
  const prefs = BRIEF_ACTIVATION;
  const { page } = await browserFor({ [ONION]: site.port, [FOREIGN]: foreign.port }, { prefs });
  await stockUp(page);
  site.gate.policy.mode = 'siege';
  const follow = async (subdomain) => {
    // Playwright loses track of a navigation that begins while the last page is still loading.
    await pageShows(page, 'document.readyState === "complete"');
    await page.goto(`http://${FOREIGN}/?${subdomain}`);
    await page.locator('a').click({ force: true, noWaitAfter: true });
  };

  await follow('first');
  await arrival(page);
  for (const subdomain of ['sandboxed', 'second']) {
    await follow(subdomain);
    await pageSays(page, 'This site is very busy');
  }
  expect(withTokens(site.atGate)).toHaveLength(1);

  await (await clickToolbarButton(page)).click('#retry');
  await arrival(page);
});

test('leaving during a solve ends it', async () => {
  // The answer never comes, so only leaving can end the work.
  const intercept = (gate) => (request, response) =>
    request.url.endsWith('/issue') || gate(request, response);
  const { page } = await visitor({ intercept });
  await page.goto(ORIGIN);
  await allowByClick(page);
  await expect.poll(async () => (await toolbarButton(page)).badge).toBe('99');
  await closePopup(page);

  await page.goto('data:text/plain,elsewhere');
  await expect.poll(async () => (await toolbarButton(page)).badge).toBe('');
  await popupSays(await clickToolbarButton(page), /Not an onion site/);
});

test('a navigation that is given up for another does not waste its token', async () => {
  const waiting = [];
  const intercept = (gate) => (request, response) =>
    request.url.endsWith('/issue')
      ? waiting.push(() => gate(request, response))
      : gate(request, response);
  const { page, site } = await visitor({ intercept });
  await page.goto(ORIGIN);
  await allowByClick(page);
  await expect.poll(() => waiting.length).toBe(1);

  const visit = page.goto(`${ORIGIN}/letters`);
  await expect.poll(() => site.atGate.at(-1).url).toBe('/letters');
  // Only this first issuance is ever answered.
  waiting[0]();
  await visit;
  await arrival(page);
});

test('"Keep working" buys one token at once, and approves nothing later', async () => {
  // Far past the cap of one second. Only the approved work is cheap, since the cap is used up by then.
  const DEAR = 700;
  const charge = (price) =>
    site.gate.reconfigure({ mode: 'siege', price, passRequests: 1, rules: REFUSING_ALL });
  const intercept = (gate) => (request, response) => {
    if (request.url.endsWith('/issue')) charge(DEAR);
    delete request.headers.cookie;
    gate(request, response);
  };
  const { page, site } = await visitor(
    { mode: 'open', price: DEAR, passRequests: 1, intercept },
    { level: 'safer' },
  );
  const options = await openOptions(page);
  await options.evaluate(`Object.assign(document.querySelector('#cap'), { value: 1 })
    .dispatchEvent(new content.Event('change'))`);
  await popupSays(options, /Saved/);
  await page.goto(ORIGIN);
  site.gate.policy.mode = 'siege';
  charge(DEAR);
  const status = () => page.evaluate(async () => (await fetch('/feed.xml')).status);

  expect(await status()).toBe(401);
  const popup = await allowByClick(page);
  await popupSays(popup, /too much work just now/);
  expect(await status()).toBe(401);
  await popupSays(popup, /Keep working\?/);
  charge(64);
  await popup.click('#retry');
  await popupSays(popup, /under siege[\s\S]*1 token/);

  expect([await status(), await status()]).toEqual([200, 401]);
  expect(site.issuances()).toBe(1);
});
