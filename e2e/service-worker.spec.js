// A site whose service worker passes every request on, which changes how a page load looks.

import { createServer } from 'node:http';
import { expect, test } from '@playwright/test';
import { skipWithout } from '../dist/e2e/support/programs.js';
import { closeAfterEach, inChromium, inFirefox } from './challenged-browser.js';

skipWithout(test, 'firefox-esr', 'chromium');

closeAfterEach();

/** Tor Browser has no service workers, but other browsers reach onion sites too. */
const prefs = { 'dom.serviceWorkers.enabled': true, 'browser.privatebrowsing.autostart': false };
const WORKER = `onfetch = (event) => event.respondWith(fetch(event.request, { cache: 'no-store' }));`;

const siteWithWorker = () =>
  createServer(({ url }, response) => {
    if (url === '/worker.js') response.setHeader('content-type', 'text/javascript').end(WORKER);
    else response.setHeader('content-type', 'text/html').end(`<h2 id="site">${url}</h2>`);
  });

for (const [name, start] of Object.entries({ Firefox: inFirefox, Chromium: inChromium })) {
  test(`in ${name}, a load through a service worker is challenged and gets in`, async () => {
    const options = { site: siteWithWorker(), mode: 'open', price: 1 };
    const { page, origin, site } = await start({ prefs }, options);
    await page.goto(origin);
    await page.evaluate(`navigator.serviceWorker.register('/worker.js')
      .then(() => navigator.serviceWorker.ready).then(() => true)`);

    site.gate.policy.mode = 'siege';
    await page.goto(`${origin}/later`, { waitUntil: 'commit' });
    await page.locator('#site', { hasText: '/later' }).waitFor();
    const [first] = site.atGate.filter(({ url }) => url === '/later');
    expect(first.headers['sec-fetch-mode']).toBe('same-origin');
    expect(site.issuances()).toBeGreaterThan(0);
  });
}
