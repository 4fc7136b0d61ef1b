// Each way to put the SDK in a page, in Firefox with Tor Browser's prefs and the manual's CSP.

import { expect, test } from '@playwright/test';
import { sampleIdentity } from '#service/demo/sample-descriptors.js';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { launchFirefox } from '../../dist/e2e/support/firefox.js';
import { fixRate } from '../../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { startDirectory } from './directory.js';
import { buildExample, CSP, EXAMPLES, loadNews, NEWS, press, serveBehindGate } from './sites.js';

skipWithout(test, 'firefox-esr');

const DIRECTORY = sampleIdentity().address;
const MINUTES_OF_WORK = 10_000;
const onions = {};
let directory, tor, browser;

test.beforeAll(async () => {
  directory = await startDirectory();
  onions[DIRECTORY] = directory.port;
  tor = await startFakeOnion(onions);
  browser = await launchFirefox({ level: 'standard', socksPort: tor.socksPort });
});

test.afterAll(async () => {
  await browser?.close();
  await Promise.all([tor?.close(), directory?.close()]);
});

for (const example of EXAMPLES) {
  test(`${example} earns, keeps and spends tokens, cancels, solves, and looks up`, async () => {
    const csp = `${CSP} http://${DIRECTORY}`;
    const folder = await buildExample(example);
    const [site, withDirectory] = await Promise.all([
      serveBehindGate(folder),
      serveBehindGate(folder, { csp, price: MINUTES_OF_WORK }),
    ]);
    const visit = ({ port }) => {
      const { address } = sampleIdentity();
      onions[address] = port;
      return page.goto(`http://${address}/app/`);
    };
    const { page } = browser;
    try {
      await visit(site);
      expect(await loadNews(page)).toBe(NEWS);
      expect(site.issuances()).toBe(1);
      const asked = site.atGate.filter(({ url }) => url === '/api/news');
      expect(asked.at(-1).headers.authorization).toMatch(/^PrivateToken /);

      // Under a new address the visitor has no pass.
      await visit(site);
      expect(await press(page, '#stock')).toBe('Stocked up.');
      await page.reload();
      await expect(page.locator('#balance')).toHaveText('4');
      // In a flood that pays, a pass costs several of them.
      fixRate(site, 3);
      expect(await loadNews(page)).toBe(NEWS);
      await expect(page.locator('#balance')).toHaveText('1');
      expect(site.issuances()).toBe(2);

      const verdicts = await page.evaluate(async () => {
        const challenge = new TextEncoder().encode('any bytes');
        return Promise.all((await solve(challenge)).map((it) => verify(challenge, it)));
      });
      expect(new Set(verdicts)).toEqual(new Set(['ok']));

      await visit(withDirectory);
      await page.click('#load');
      await expect(page.locator('output')).toHaveText(/^Working: \d/, { timeout: 30_000 });
      expect(await press(page, '#cancel')).toBe('Cancelled.');
      await expect(page.locator('#load')).toBeEnabled();

      const found = await page.evaluate(
        ([address, url]) => lookup(address, { directories: [url] }),
        [directory.listed.address, `http://${DIRECTORY}`],
      );
      expect(found.descriptor.text).toBe(directory.listed.text);
    } finally {
      await Promise.all([site.close(), withDirectory.close()]);
    }
  });
}
