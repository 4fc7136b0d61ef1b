// A visitor with no extension, in a real flood. Screenshots land in test-results/.

import { expect, test } from '@playwright/test';
import { screenshots } from '../../dist/e2e/support/browser.js';
import { launchFirefox } from '../../dist/e2e/support/firefox.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { ONION } from '../../dist/e2e/support/servers.js';
import {
  imagesShown,
  pageShows,
  startFloodedSite,
  waitToEnter,
} from '../../dist/e2e/waiting/flooded-site.js';
import { MINIMUM_WAIT_SECONDS } from '../../dist/service-node/gate/waiting/ticket-queue.js';

skipWithout(test, 'firefox-esr');

const TARGET = `http://${ONION}//a;b?c=%2f#kept`;
const LETTER = 'Not "lost" & <whole>';
const inAFrame = (title) =>
  `[...document.querySelectorAll("div iframe")].some((it) => it.contentDocument.title === "${title}")`;

let site, browser;
test.beforeAll(async () => {
  site = await startFloodedSite({ perSecond: 500, seconds: 600 });
});
test.afterEach(() => browser?.close());
test.afterAll(() => site?.close());

const LEVELS = {
  safer: {
    colorScheme: 'light',
    // The words show before the gate has answered.
    hasTicket: 'performance.getEntriesByType("resource").some((it) => it.name.includes("/wait"))',
    isReady: 'document.body.innerText.includes("Ready. Send your form now.")',
    resend: (page) => page.getByRole('button', { name: 'Send the form' }).click(),
  },
  safest: {
    colorScheme: 'dark',
    hasTicket: inAFrame('Waiting in line…'),
    isReady: inAFrame('Ready. Reload to send it.'),
    resend: (page) => page.reload(),
  },
};

for (const [level, { colorScheme, hasTicket, isReady, resend }] of Object.entries(LEVELS)) {
  test(`at ${level} a visitor gets in, sees 60 images, and loses no form`, async () => {
    browser = await launchFirefox({ level, colorScheme, socksPort: site.socksPort });
    const { page } = browser;
    const capture = (name) => screenshots(page, test.info().outputPath(name));
    site.letters.length = 0;

    await waitToEnter(page, TARGET);
    expect(await page.evaluate('location.href')).toBe(TARGET);
    expect(await imagesShown(page)).toBe(60);

    await page.locator('textarea').pressSequentially(LETTER);
    site.skip(site.gate.settings.passSeconds);
    await page.locator('button').click({ force: true, noWaitAfter: true });
    await pageShows(page, `document.title === "Your form is not sent yet" && ${hasTicket}`);
    site.skip(MINIMUM_WAIT_SECONDS);
    await capture('form-waiting');
    await pageShows(page, isReady);
    await capture('form-ready');
    expect(site.letters).toEqual([]);

    await resend(page);
    await pageShows(page, 'document.title === "Received"');
    expect(site.letters).toEqual([LETTER]);
    expect(site.gate.policy).toMatchObject({ mode: 'auto', isEngaged: true });
  });
}
