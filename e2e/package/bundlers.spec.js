// Each way to put the SDK in a page, in Firefox with Tor Browser's prefs and the manual's CSP.

import { expect, test } from '@playwright/test';
import { sampleIdentity } from '#service/demo/sample-descriptors.js';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { launchFirefox } from '../../dist/e2e/support/firefox.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { startDirectory } from './directory.js';
import { buildExample, CSP, EXAMPLES, loadNews, NEWS, serveBehindGate } from './sites.js';

skipWithout(test, 'firefox-esr');

const DIRECTORY = sampleIdentity().address;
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
  test(`${example} earns and spends a token, solves, and looks up`, async () => {
    const csp = `${CSP} http://${DIRECTORY}`;
    const folder = await buildExample(example);
    const [site, withDirectory] = await Promise.all([
      serveBehindGate(folder),
      serveBehindGate(folder, { csp }),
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

      const verdicts = await page.evaluate(async () => {
        const challenge = new TextEncoder().encode('any bytes');
        return Promise.all((await solve(challenge)).map((it) => verify(challenge, it)));
      });
      expect(new Set(verdicts)).toEqual(new Set(['ok']));

      await visit(withDirectory);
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
