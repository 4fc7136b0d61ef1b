// What the extension's specs share.

import { expect, test } from '@playwright/test';
import {
  clickToolbarButton,
  closePopup,
  launchWithExtension,
} from '../../dist/e2e/support/extension.js';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { until } from '../../dist/e2e/support/firefox-ui.js';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { ONION } from '../../dist/e2e/support/servers.js';

export const ORIGIN = `http://${ONION}`;

/** Firefox asks for /favicon.ico at a time of its own choosing, which would blur every count. */
export const NO_FAVICON = { 'browser.chrome.guess_favicon': false };

const opened = [];

export function closingLater(thing) {
  opened.unshift(thing);
  return thing;
}

/** Call it at the top of each spec. */
export function useExtension() {
  skipWithout(test, 'firefox-esr');
  test.afterEach(async () => {
    for (const thing of opened.splice(0)) await thing.close();
  });
}

/** Firefox at Safest with the extension. `sites` maps onion addresses to loopback ports. */
export async function browserFor(sites, options = {}) {
  const onion = closingLater(await startFakeOnion(sites));
  const launch = { level: 'safest', socksPort: onion.socksPort, ...options };
  return { onion, ...closingLater(await launchWithExtension(launch)) };
}

/** The same, with the sample site behind a real gate at `ORIGIN`. */
export async function visitor(siteOptions = {}, browserOptions = {}) {
  const site = closingLater(await startGuardedSite({ price: 2, ...siteOptions }));
  return { site, ...(await browserFor({ [ONION]: site.port }, browserOptions)) };
}

/**
 * Waits for words in the page. Unlike locators, it works with script off and across reloads.
 * The page must have loaded too: Firefox gives a `goto` that cuts a load short two navigation ids,
 * and Playwright then reports it as interrupted.
 */
export function pageSays(page, words) {
  const loadedText = 'document.readyState === "complete" && (document.body?.innerText ?? "")';
  return until(`the page says "${words}"`, async () => {
    const text = await page.evaluate(loadedText).catch(() => false);
    return text !== false && text.includes(words);
  });
}

export const pageHasLoaded = (page) => pageSays(page, '');

export const arrival = (page) => pageSays(page, "Postern's sample site");

export function popupSays(popup, words) {
  return expect.poll(() => popup.text()).toMatch(words);
}

/** Visits the calm site, allows it in the popup, and waits until the wallet is full. */
export async function stockUp(page, origin = ORIGIN) {
  await page.goto(origin);
  const popup = await clickToolbarButton(page);
  await popup.click('#allow');
  await popupSays(popup, /All is calm[\s\S]*8 tokens/);
  await closePopup(page);
}

export const withTokens = (requests) =>
  requests.filter(
    ({ headers }) => /^PrivateToken/.test(headers.authorization) || headers['postern-token'],
  );

/** In siege mode alone, the requests of a page from a calm day would queue and not be refused. */
export const REFUSING_ALL = [{ path: '/*', token: 'required' }];
