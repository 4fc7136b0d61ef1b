// Gates that try to mark, drain or exhaust a visitor who answers all onion sites.

import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { expect, test } from '@playwright/test';
import { clickToolbarButton, closePopup } from '../../dist/e2e/support/extension.js';
import { keyOfToken, makeKey } from '../../sdk-ts/test/support/protocol.js';
import { pageSays, useExtension } from './fixtures.js';
import {
  addressFor,
  html,
  onionSite,
  redirect,
  setOptions,
  shows,
  singleUsePasses,
  stockedSite,
  useBrowser,
} from './test-gates.js';

useExtension();
const browser = useBrowser();
let page;

test.beforeEach(async () => {
  ({ page } = browser);
  await setOptions(browser, { allSites: true });
});

const SPENDS_A_MINUTE = 12;
/** About a minute of work: far past the caps set here, yet not past the life of a quote. */
const DEAR = 8000;
const ABSURD = 100_000_000;

const SAYS = {
  keys: /too many different keys/,
  challenge: /not its usual one/,
  proof: /did not prove that your tokens are like everyone else/,
  unreadable: /cannot read/,
  draining: /a great many tokens within a minute/,
  noPass: /let you in and then asked again at once/,
  cap: /than is left of your time cap/,
};

const newKeys = (length) => Array.from({ length }, () => makeKey());
const statusOf = (url) => page.evaluate((url) => fetch(url).then(({ status }) => status), url);

/** Firefox's own count of the extension's workers. */
const solvers = (popup) =>
  popup.evaluate(`[...Cc['@mozilla.org/dom/workers/workerdebuggermanager;1']
    .getService(Ci.nsIWorkerDebuggerManager).getWorkerDebuggerEnumerator()]
    .filter(({ url, isClosed }) => url.startsWith('moz-extension:') && !isClosed).length`);

/** The popup names the cause, no solver runs, and a further challenge leads to nothing at all. */
async function expectStopped(site, cause, headline = /Stopped on this site/) {
  const popup = await clickToolbarButton(page);
  await shows(popup, headline);
  expect(await popup.text()).toMatch(cause);
  await expect.poll(() => solvers(popup), { timeout: 10_000 }).toBe(0);
  await closePopup(page);

  // Now it behaves, and asks no work: only the stop can keep the extension from entering.
  const honest = { namedKeys: undefined, listedKeys: undefined, challenge: {}, tamper: {} };
  Object.assign(site.options, honest, { mode: 'siege', price: 0 });
  await page.goto(`${site.origin}/before`);
  const before = site.log.length;
  await page.goto(`${site.origin}/after`);
  await pageSays(page, 'token-needed');
  expect(site.log.slice(before).map(({ url, token }) => [url, token])).toEqual([
    ['/after', undefined],
  ]);
}

test.describe('marking', () => {
  test('a new key at each challenge: tokens go under that key alone, until the ninth', async () => {
    const site = await stockedSite(page, singleUsePasses());
    const statuses = [];
    for (let n = 2; n <= 12; n++) {
      const named = [makeKey()];
      // The keys before it still work, so a token under one of them would be taken.
      Object.assign(site.options, {
        keys: [...named, ...site.options.keys],
        namedKeys: named,
        listedKeys: named,
      });
      statuses.push(await statusOf(`/${n}`));
      for (const { token } of site.hits(`/${n}`).filter(({ token }) => token)) {
        expect(keyOfToken(token, site.host, named)).toBeDefined();
      }
    }
    expect(statuses).toEqual([...Array(7).fill(200), ...Array(4).fill(401)]);
    expect(site.tokensShown()).toHaveLength(7);
    await expectStopped(site, SAYS.keys);
  });

  test('a key that only the challenge names gets no token, stored or new', async () => {
    const site = await stockedSite(page, { namedKeys: newKeys(1) });
    await page.goto(site.origin);
    expect(site.tokensShown()).toEqual([]);
    expect(site.batches.slice(2).length).toBeLessThanOrEqual(2);
    await expectStopped(site, /no key in force that fits/);
  });

  test('four keys at once are let through, and five are not', async () => {
    const site = await stockedSite(page, singleUsePasses());
    site.options.namedKeys = [...site.options.keys, ...newKeys(3)];
    expect(await statusOf('/four')).toBe(200);
    site.options.namedKeys.push(makeKey());
    expect(await statusOf('/five')).toBe(401);
    expect(site.tokensShown()).toHaveLength(1);
    await expectStopped(site, SAYS.keys);

    const listing = await onionSite();
    listing.options.listedKeys = [...listing.options.keys, ...newKeys(4)];
    await page.goto(listing.origin);
    await expectStopped(listing, SAYS.keys);
    expect(listing.requestsTo('issue')).toEqual([]);
  });

  test('a challenge for one visitor gets no token and no work, calm or under siege', async () => {
    const stocked = await stockedSite(page, { challenge: { context: randomBytes(32) } });
    const calm = await onionSite({ mode: 'open', challenge: { originInfo: 'visitor-17' } });
    for (const site of [stocked, calm]) {
      site.log.length = 0;
      await page.goto(site.origin);
      await expectStopped(site, SAYS.challenge);
      expect([site.tokensShown(), site.dealings()]).toEqual([[], []]);
    }
  });

  test('tokens with a bad proof are never spent, and no more are asked for', async () => {
    for (const mode of ['siege', 'open']) {
      const site = await onionSite({ mode, signingKey: makeKey() });
      await page.goto(site.origin);
      await expectStopped(site, SAYS.proof);
      expect(site.batches).toHaveLength(1);
      expect(site.tokensShown()).toEqual([]);
    }
  });
});

test.describe('work', () => {
  test('an absurd price makes it ask, at the usual cap', async () => {
    const site = await onionSite({ price: ABSURD });
    await page.goto(site.origin);
    await expectStopped(site, SAYS.cap, /Keep working\?/);
    expect(site.requestsTo('quote')).toHaveLength(1);
    expect(site.requestsTo('issue')).toEqual([]);
  });

  test('past the cap it asks, Cancel ends the work, and "Keep working" enters', async () => {
    await setOptions(browser, { allSites: true, capSeconds: 1 });
    const site = await onionSite({ price: DEAR });
    await page.goto(site.origin);
    const popup = await clickToolbarButton(page);
    await shows(popup, /Keep working\?/);

    await popup.click('#retry');
    await shows(popup, /Solving the puzzle[\s\S]*About .* left/);
    expect(await solvers(popup)).toBeGreaterThan(0);
    await popup.click('#cancel');
    await expectStopped(site, /You cancelled the work/);
    expect(site.requestsTo('quote')).toHaveLength(2);
    expect(site.requestsTo('issue')).toEqual([]);

    // The cap is used up, and the consent was for one piece of work only.
    site.options.price = 32;
    const again = await clickToolbarButton(page);
    await again.click('#retry');
    await shows(again, /Keep working\?/);
    expect(site.requestsTo('quote')).toHaveLength(2);
    await again.click('#retry');
    await pageSays(page, 'welcome');
    await shows(again, /too much work just now/);
    await closePopup(page);
    expect(site.batches).toEqual([1]);
  });

  test('on a calm day it gives up on an absurd price, and does not keep trying', async () => {
    const site = await onionSite({ mode: 'open', price: ABSURD });
    await page.goto(site.origin);
    const popup = await clickToolbarButton(page);
    await shows(popup, /All is calm[\s\S]*too much work just now/);
    await expect.poll(() => solvers(popup), { timeout: 10_000 }).toBe(0);
    await closePopup(page);

    site.options.price = 0;
    for (const path of ['/1', '/2', '/3']) await page.goto(site.origin + path);
    await stockedSite(page);
    expect(
      site
        .dealings()
        .map(({ route }) => route)
        .sort(),
    ).toEqual(['directory', 'quote']);
  });

  test('the cap holds across many small solves', async () => {
    await setOptions(browser, { allSites: true, capSeconds: 2 });
    // It takes the work and gives nothing, and in between serves a page so as to be forgiven.
    const site = await onionSite({ price: 8, tamper: { issue: () => ({ status: 503 }) } });
    const round = async () => {
      const before = site.requestsTo('quote').length;
      Object.assign(site.options, { mode: 'open', offersWhenOpen: false });
      await page.goto(site.origin);
      site.options.mode = 'siege';
      await statusOf('/data');
      return site.requestsTo('quote').length > before;
    };
    // Each solve is far below the cap, so only their sum can end this.
    for (let rounds = 0; await round(); rounds++) expect(rounds).toBeLessThan(100);
    expect(site.requestsTo('issue').length).toBeGreaterThan(1);
    await expectStopped(site, SAYS.cap, /Keep working\?/);
  });

  test('many addresses together get three times the cap', async () => {
    await setOptions(browser, { allSites: true, capSeconds: 1 });
    const site = await onionSite({ price: DEAR });
    const hosts = [site.host, ...Array.from({ length: 7 }, () => addressFor(site))];
    for (const host of hosts) await page.goto(`http://${host}/`);

    const workedFor = site.requestsTo('quote').map(({ headers }) => headers.host);
    expect([hosts.slice(0, 2), hosts.slice(0, 3)]).toContainEqual(workedFor);
    await expectStopped({ ...site, origin: `http://${hosts.at(-1)}` }, SAYS.cap, /Keep working\?/);
  });
});

test.describe('endless challenges', () => {
  const refreshing = html('<meta http-equiv="refresh" content="0">');

  test('a gate that refuses every token gets two', async () => {
    const site = await stockedSite(page, { refusesTokens: true });
    await page.goto(site.origin);
    await expectStopped(site, /refused its own token/);
    expect(site.tokensShown()).toHaveLength(2);
  });

  test('a gate that gives no pass, with a page that refreshes itself, gets two', async () => {
    const site = await stockedSite(page, { givesPasses: false });
    site.pages['/loop'] = refreshing;
    await page.goto(`${site.origin}/loop`, { waitUntil: 'commit' });
    await pageSays(page, 'token-needed');
    await expectStopped(site, SAYS.noPass);
    expect(site.tokensShown()).toHaveLength(2);
  });

  test('if it claims that each pass was used up, the limit on spending ends it', async () => {
    const site = await stockedSite(page, singleUsePasses());
    site.pages['/loop'] = refreshing;
    await page.goto(`${site.origin}/loop`, { waitUntil: 'commit' });
    await pageSays(page, 'token-needed');
    await expectStopped(site, SAYS.draining);
    expect(site.tokensShown()).toHaveLength(SPENDS_A_MINUTE);
  });

  test('a loop of redirects gets two tokens', async () => {
    const site = await stockedSite(page, { givesPasses: false });
    site.pages['/loop'] = redirect(302, '/loop');
    await page.goto(`${site.origin}/loop`);
    expect(site.hits('/loop').map(({ token }) => token !== undefined)).toEqual([
      false,
      true,
      false,
      true,
      false,
    ]);
    await expectStopped(site, SAYS.noPass);
  });

  test('hundreds of challenged images cost one token with a pass, and few without', async () => {
    const loadImages = (count) =>
      page.evaluate(async (count) => {
        const load = (_, n) =>
          new Promise((resolve) => {
            Object.assign(new Image(), { onload: resolve, onerror: resolve, src: `/image-${n}` });
          });
        await Promise.all(Array.from({ length: count }, load));
      }, count);

    const honest = await stockedSite(page);
    await loadImages(100);
    expect(honest.admitted.filter(({ url }) => url.startsWith('/image'))).toHaveLength(100);
    expect(honest.tokensShown()).toHaveLength(1);

    const site = await stockedSite(page, { givesPasses: false });
    await loadImages(200);
    expect(site.tokensShown().length).toBeGreaterThan(0);
    expect(site.tokensShown().length).toBeLessThanOrEqual(SPENDS_A_MINUTE);
    const attempts = Array.from({ length: 200 }, (_, n) => site.hits(`/image-${n}`).length);
    expect(Math.max(...attempts)).toBeLessThanOrEqual(5);
    await expectStopped(site, SAYS.noPass);
  });

  test('passes that last a second do not drain the wallet without end', async () => {
    const site = await stockedSite(page, { passSeconds: 1 });
    await expect.poll(() => statusOf('/poll'), { intervals: [50] }).toBe(401);
    expect(site.tokensShown().length).toBeGreaterThan(1);
    expect(site.tokensShown().length).toBeLessThanOrEqual(SPENDS_A_MINUTE);
    await expectStopped(site, SAYS.draining);
  });
});

test.describe('memory', () => {
  const sessionBytes = () =>
    browser.options.evaluate(
      'browser.storage.session.get().then((all) => JSON.stringify(all).length)',
    );
  const padded = (reply) => {
    const padding = `, Basic realm="${'x'.repeat(200_000)}"`;
    const header = reply.headers?.['www-authenticate'];
    return (
      header && { ...reply, headers: { ...reply.headers, 'www-authenticate': header + padding } }
    );
  };

  test('a giant body is cut off', async () => {
    const CHUNKS = 4096;
    for (const route of ['directory', 'quote', 'issue']) {
      let [sent, closed] = [0, false];
      function* chunks() {
        for (; sent < CHUNKS; sent++) yield Buffer.alloc(65_536, ' ');
      }
      const body = (response) =>
        Readable.from(chunks()).pipe(response.on('close', () => (closed = true)));
      const site = await onionSite({ tamper: { [route]: (reply) => ({ ...reply, body }) } });
      await page.goto(site.origin);
      await expect.poll(() => closed).toBe(true);
      expect(sent, `chunks of the ${route}`).toBeLessThan(CHUNKS / 2);
      await expectStopped(site, SAYS.unreadable);
      expect(site.requestsTo(route)).toHaveLength(1);
    }
  });

  test('a giant header is not kept', async () => {
    const site = await onionSite({ mode: 'open', tamper: { site: padded } });
    const crowded = await onionSite({ mode: 'open', namedKeys: Array(1000).fill(makeKey()) });
    const many = await onionSite({ namedKeys: newKeys(200) });
    for (const { origin } of [site, crowded, many]) {
      await page.goto(origin);
      expect(await sessionBytes()).toBeGreaterThan(site.host.length);
      expect(await sessionBytes()).toBeLessThan(20_000);
    }
    await expectStopped(many, new RegExp(`${SAYS.keys.source}|${SAYS.unreadable.source}`));
    expect(many.dealings()).toEqual([]);
  });

  test('ever more addresses do not make the session storage grow', async () => {
    const site = await onionSite({ mode: 'open', price: 1 });
    const HOPS = 15;
    site.options.site = ({ url }) => {
      const left = Number(url.slice(1));
      return left > 1 ? redirect(302, `http://${addressFor(site)}/${left - 1}`) : html('end');
    };
    const visit = async (addresses) => {
      for (let n = 0; n < addresses; n += HOPS)
        await page.goto(`http://${addressFor(site)}/${HOPS}`);
      return sessionBytes();
    };
    const [first, second] = [await visit(105), await visit(105)];
    expect(new Set(site.admitted.map(({ headers }) => headers.host)).size).toBe(210);
    expect(first).toBeGreaterThan(50 * site.host.length);
    expect(second).toBeLessThan(1.25 * first);
    expect(second).toBeLessThan(100_000);
  });
});
