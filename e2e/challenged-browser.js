// A browser before a site that challenges it, for the specs of the challenge page.

import { createServer } from 'node:http';
import { test } from '@playwright/test';
import { screenshots } from '../dist/e2e/support/browser.js';
import { launchChromium } from '../dist/e2e/support/chromium.js';
import { startFakeOnion } from '../dist/e2e/support/fake-onion.js';
import { launchFirefox } from '../dist/e2e/support/firefox.js';
import { startGuardedSite } from '../dist/e2e/support/guarded-site.js';
import { ONION } from '../dist/e2e/support/servers.js';

const opened = [];
export const closingLater = (thing) => opened.unshift(thing) && thing;

export function closeAfterEach() {
  test.afterEach(async () => {
    for (const thing of opened.splice(0)) await thing.close();
  });
}

export async function inFirefox(browserOptions, siteOptions) {
  const site = closingLater(await startGuardedSite({ price: 8, ...siteOptions }));
  const { socksPort } = closingLater(await startFakeOnion({ [ONION]: site.port }));
  const options = { level: 'standard', socksPort, ...browserOptions };
  return { site, origin: `http://${ONION}`, ...closingLater(await launchFirefox(options)) };
}

export async function inChromium(browserOptions, siteOptions) {
  const site = closingLater(await startGuardedSite({ price: 8, ...siteOptions }));
  const browser = closingLater(await launchChromium(browserOptions));
  return { site, origin: `http://127.0.0.1:${site.port}`, ...browser };
}

export const capture = (page, name) => screenshots(page, test.info().outputPath(name));
export const arrival = (page) => page.locator('a[href="/letters"]').first().waitFor();

export const isPayment = ({ headers }) => 'postern-work' in headers;
export const plainPages = () =>
  createServer((_request, response) =>
    response
      .setHeader('content-type', 'text/html')
      .end('<link rel="icon" href="data:,"><h2>Site</h2>'),
  );
