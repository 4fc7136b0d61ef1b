// The SDK as a page of the site would use it, from the bundle that needs no bundler.

import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { expect, test } from '@playwright/test';
import { startFakeOnion } from '../dist/e2e/support/fake-onion.js';
import { launchFirefox } from '../dist/e2e/support/firefox.js';
import { fixRate, startGuardedSite } from '../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../dist/e2e/support/programs.js';
import { ONION, serveFolder } from '../dist/e2e/support/servers.js';

skipWithout(test, 'firefox-esr');

const serveSdk = serveFolder(
  fileURLToPath(new URL('../dist/browser', import.meta.url)),
  `<script type="module">
    import { Postern } from '/sdk/postern.js';
    globalThis.postern = new Postern({ origin: location.origin });
  </script>`,
);

/** The page and the SDK are served beside the gate; only /api is behind it. */
async function withPage(level, price, run) {
  const site = await startGuardedSite({
    price,
    site: createServer((request, response) => request.pipe(response)),
    intercept: (gate) => (request, response) =>
      (/^\/(api|\.well-known)/.test(request.url) ? gate : serveSdk)(request, response),
  });
  const onion = await startFakeOnion({ [ONION]: site.port });
  const browser = await launchFirefox({ level, socksPort: onion.socksPort });
  try {
    await browser.page.goto(`http://${ONION}/`);
    await run(browser.page, site);
  } finally {
    await browser.close();
    await Promise.all([onion.close(), site.close()]);
  }
}

const stockAndSpend = async () => {
  const stocked = await postern.stock(4);
  const send = async (body) => (await postern.fetch('/api', { method: 'POST', body })).text();
  const echoes = await Promise.all(['one', 'two', 'three'].map(send));
  return { stocked, echoes, left: await postern.balance() };
};
const STOCKED_AND_SPENT = { stocked: 4, echoes: ['one', 'two', 'three'], left: 3 };

test('at Standard it earns tokens by work, and three requests share one', () =>
  withPage('standard', 16, async (page, site) => {
    expect(await page.evaluate(stockAndSpend)).toEqual(STOCKED_AND_SPENT);
    expect(site.atSite).toHaveLength(3);
  }));

test('at a going rate it fills one pass from stock and then by work', () =>
  withPage('standard', 2, async (page, site) => {
    fixRate(site, 7);
    expect(await page.evaluate(stockAndSpend)).toEqual({ ...STOCKED_AND_SPENT, left: 0 });
    const lacking = () =>
      page.evaluate(async () =>
        (await fetch('/.well-known/postern/pass')).headers.get('postern-need'),
      );
    // The three requests have used a little of the seven tokens.
    expect(await lacking()).toBe('1');
  }));

test('without WebAssembly it does the token arithmetic in JavaScript', () =>
  withPage('safer', 0, async (page, site) => {
    expect(await page.evaluate('typeof WebAssembly')).toBe('undefined');
    expect(await page.evaluate(stockAndSpend)).toEqual(STOCKED_AND_SPENT);
    expect(site.atSite).toHaveLength(3);
  }));

test('without WebAssembly it says plainly that it cannot solve', () =>
  withPage('safer', 16, async (page) => {
    const failure = await page.evaluate(() =>
      postern.fetch('/api').catch(({ code, message }) => ({ code, message })),
    );
    expect(failure).toEqual({
      code: 'cannot-solve',
      message: expect.stringContaining('WebAssembly'),
    });
  }));
