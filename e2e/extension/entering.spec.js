import { createHash, randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { expect, test } from '@playwright/test';
import {
  allowByClick,
  backgroundState,
  closePopup,
  launchWithExtension,
  toolbarButton,
} from '../../dist/e2e/support/extension.js';
import { fixRate, startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { joinSharedNetwork } from '../../dist/e2e/support/shared-network.js';
import {
  arrival,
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

const TARGET = '/articles/sea-wall?a=1;b=%2F';

/** The challenge page's script never arrives, so whoever gets in owes it to the extension. */
const withoutPageScript = (gate) => (request, response) =>
  request.url.includes('/assets/') ? response.writeHead(404).end() : gate(request, response);

test.describe('through the private Tor network', () => {
  skipWithout(test, 'tor');
  let site;
  let network;

  test.beforeAll(async () => {
    site = await startGuardedSite({ price: 2, proxyProtocol: true, intercept: withoutPageScript });
    const services = { site: { target: `127.0.0.1:${site.port}`, proxyProtocol: true } };
    network = await joinSharedNetwork(services);
  });
  test.afterAll(() => Promise.all([network?.stop(), site?.close()]));

  for (const level of ['standard', 'safer', 'safest']) {
    test(`one click enters a siege at ${level}, and then the wallet fills`, async () => {
      site.atGate.length = site.atSite.length = 0;
      const { page } = closingLater(
        await launchWithExtension({ level, socksPort: network.socksPort }),
      );
      const url = `http://${network.onions.site}${TARGET}#repairs`;
      await page.goto(url);
      const popup = await allowByClick(page);
      await arrival(page);
      expect(await page.evaluate('location.href')).toBe(url);
      expect(site.atSite.filter((request) => request.url === TARGET)).toHaveLength(1);

      await popupSays(popup, /You are in[\s\S]*8 tokens/);
      const batches = site.atGate.filter((request) => request.url.endsWith('/issue'));
      expect(batches.map(({ headers }) => Math.floor(headers['content-length'] / 32))).toEqual([
        1, 4, 4,
      ]);
      const [entry] = withTokens(site.atGate);
      expect(site.atGate.indexOf(entry)).toBeLessThan(site.atGate.indexOf(batches[1]));
      await expect.poll(async () => (await toolbarButton(page)).badge).toBe('');
    });
  }
});

test('stocked up on a calm day, it enters a siege with no work and one more round trip', async () => {
  const { page, site } = await visitor({ mode: 'open' });
  await stockUp(page);
  expect(withTokens(site.atGate)).toEqual([]);

  site.gate.policy.mode = 'siege';
  site.atGate.length = 0;
  await page.goto(`${ORIGIN}/search?q=ferry`);
  await arrival(page);
  const urls = site.atGate.map(({ url }) => url).filter((url) => !/\.(css|png)$/.test(url));
  expect(urls).toEqual(['/search?q=ferry', '/search?q=ferry']);
});

test('a challenged form and a 3 MB upload reach the site once, whole, with script off', async () => {
  // A pass that is spent by the request that buys it, so that every request is challenged.
  const { page, site } = await visitor({ mode: 'open', passRequests: 1 });
  await stockUp(page);
  const submitUnderSiege = async (confirmation) => {
    site.gate.policy.mode = 'siege';
    await page.locator('main form button').click({ force: true, noWaitAfter: true });
    await pageSays(page, confirmation);
    site.gate.policy.mode = 'open';
  };

  const file = randomBytes(3_000_000);
  await writeFile(test.info().outputPath('upload.bin'), file);
  await page.goto(`${ORIGIN}/upload`);
  await page.locator('[name=file]').setInputFiles(test.info().outputPath('upload.bin'));
  await submitUnderSiege(createHash('sha256').update(file).digest('hex'));

  await page.goto(`${ORIGIN}/letters`);
  await page.locator('[name=text]').pressSequentially('"Kept" & <whole>');
  await submitUnderSiege('"Kept" & <whole>');

  const posts = (log) =>
    log.filter(({ method, url }) => method === 'POST' && !url.startsWith('/.'));
  expect(posts(site.atSite).map(({ url }) => url)).toEqual(['/upload', '/letters']);
  expect(posts(site.atGate).map(({ url }) => url)).toEqual([
    '/upload',
    '/upload',
    '/letters',
    '/letters',
  ]);
  for (const { headers } of posts(site.atSite))
    expect(headers['sec-fetch-site']).toBe('same-origin');
});

test('a form that is refused before the site is allowed gets through by the one click', async () => {
  const { page, site } = await visitor({ mode: 'open' });
  await page.goto(`${ORIGIN}/letters`);
  await page.locator('[name=text]').pressSequentially('Sent at last');
  site.gate.policy.mode = 'siege';
  await page.locator('main form button').click({ force: true, noWaitAfter: true });
  await pageSays(page, 'Your form is not sent yet');
  await allowByClick(page);
  await pageSays(page, 'Sent at last');
  expect(site.atSite.filter(({ method }) => method === 'POST')).toHaveLength(1);
});

test("a page's fetches share one token, and keep their own Authorization", async () => {
  const { page, site } = await visitor({ mode: 'open' }, { level: 'safer' });
  await stockUp(page);
  site.gate.policy.mode = 'siege';
  site.gate.settings.rules = REFUSING_ALL;
  const statuses = await page.evaluate(() => {
    const post = (text) => ({
      method: 'POST',
      headers: { authorization: 'Basic eDp5' },
      body: new URLSearchParams({ text }),
    });
    return Promise.all([1, 2, 3, 4, 5].map(async (n) => (await fetch('/letters', post(n))).status));
  });
  expect(statuses).toEqual([200, 200, 200, 200, 200]);
  const posts = site.atSite.filter(({ method }) => method === 'POST');
  expect(posts.map(({ headers }) => headers.authorization)).toEqual(Array(5).fill('Basic eDp5'));
  expect(withTokens(site.atGate)).toHaveLength(1);
});

test('an open page with no pass, or one that is used up, queues once and then gets a new one', async () => {
  const { page, site } = await visitor({ mode: 'open', passRequests: 1 }, { level: 'safer' });
  await stockUp(page);
  site.gate.policy.mode = 'siege';
  const needOf = (url) =>
    page.evaluate(async (url) => (await fetch(url)).headers.get('postern-need'), url);
  const needs = [];
  for (const query of [1, 2, 3, 4]) needs.push(await needOf(`/search?q=${query}`));
  expect(needs).toEqual(['1', null, '1', null]);
  const paid = site.atGate.filter(({ headers }) => headers.authorization);
  expect(paid.map(({ url, headers }) => [url, headers.cookie])).toEqual([
    ['/search?q=2', undefined],
    ['/search?q=4', undefined],
  ]);
});

test('sixty images that are refused together share one token', async () => {
  const { page, site } = await visitor({ mode: 'open' }, { level: 'safer' });
  await stockUp(page);
  const picture = site.atSite.find(({ url }) => url.endsWith('.png')).url;
  site.gate.policy.mode = 'siege';
  site.gate.settings.rules = REFUSING_ALL;
  const widths = await page.evaluate((path) => {
    // On a busy machine, `decode()` also rejects for images that have arrived whole.
    const load = (_, n) =>
      new Promise((resolve) => {
        const end = ({ target }) => resolve(target.naturalWidth);
        Object.assign(new Image(), { src: `${path}?${n}`, onload: end, onerror: end });
      });
    return Promise.all(Array.from({ length: 60 }, load));
  }, picture);
  expect(widths.filter((width) => width > 0)).toHaveLength(60);
  expect(site.atSite.filter(({ url }) => url.startsWith(`${picture}?`))).toHaveLength(60);
  expect(withTokens(site.atGate)).toHaveLength(1);
});

test('tabs share one solve', async () => {
  const waiting = [];
  let holding = true;
  const intercept = (gate) => (request, response) => {
    if (holding && request.url.endsWith('/issue')) waiting.push(() => gate(request, response));
    else gate(request, response);
  };
  const { page, context, site } = await visitor({ intercept });
  const others = [await context.newPage(), await context.newPage()];
  await page.goto(ORIGIN);
  await allowByClick(page);
  const visits = others.map((tab, index) => tab.goto(`${ORIGIN}/search?q=${index}`));
  await expect
    .poll(() => site.atGate.filter(({ url }) => url.startsWith('/search')).length)
    .toBe(2);
  await expect.poll(() => waiting.length).toBe(1);
  holding = false;
  waiting[0]();

  await Promise.all(visits);
  for (const tab of [page, ...others]) await arrival(tab);
  expect(withTokens(site.atGate)).toHaveLength(1);
});

test('a pass in use outlives its first cookie, and costs no further token', async () => {
  const refusals = [];
  const intercept = (gate) => (request, response) => {
    response.on('finish', () => response.statusCode === 401 && refusals.push(request.url));
    gate(request, response);
  };
  const { page, site } = await visitor({ mode: 'open', passSeconds: 10, intercept });
  await stockUp(page);
  site.gate.policy.mode = 'siege';
  const visit = () => page.goto(`${ORIGIN}/search?q=${site.atGate.length}`);
  await visit();
  const firstCookieEnds = Date.now() + 11_000;
  while (Date.now() < firstCookieEnds) await visit();
  await visit();

  expect(refusals).toHaveLength(1);
  expect(withTokens(site.atGate)).toHaveLength(1);
});

test('a dear form is paid from stock and then by work, into one new pass, with script off', async () => {
  const { page, site } = await visitor({ mode: 'open' });
  await stockUp(page);
  site.gate.policy.mode = 'siege';
  await page.goto(`${ORIGIN}/letters`);
  await page.locator('[name=text]').pressSequentially('Worth twelve');
  fixRate(site, 12);
  const before = site.atGate.length;
  await page.locator('main form button').click({ force: true, noWaitAfter: true });
  await pageSays(page, 'Worth twelve');

  const log = site.atGate.slice(before);
  const [refused, sent] = log.filter(({ method, url }) => method === 'POST' && url === '/letters');
  const payments = log.filter(({ url }) => url.startsWith('/.well-known/postern/pass'));
  expect(withTokens([...payments, sent])).toHaveLength(7);
  expect(payments.at(-1).headers['postern-work']).toBeDefined();
  const cookies = [...payments, sent].map(({ headers }) => headers.cookie);
  expect(cookies.map(Boolean)).toEqual([false, ...payments.map(() => true)]);
  expect(cookies).not.toContain(refused.headers.cookie);
  expect(JSON.stringify(log)).not.toMatch(/moz-extension|x-postern/i);

  // The tab now holds that pass, which is enough for the next page.
  await page.goto(`${ORIGIN}/search?q=next`);
  await arrival(page);
  expect(site.atGate.filter(({ url }) => url === '/search?q=next')).toHaveLength(1);
});

test("a solve that outlasts the background page's idle timeout still finishes", async () => {
  // Firefox allows a held response one further timeout, so the solve has to outlast two.
  const IDLE_MS = 2500;
  const prefs = { 'extensions.background.idle.timeout': IDLE_MS };
  // However fast this machine solves, the answer comes late enough.
  const intercept = (gate) => (request, response) =>
    setTimeout(gate, request.url.endsWith('/issue') ? 3 * IDLE_MS : 0, request, response);
  const { page, site } = await visitor({ price: 200, intercept }, { prefs });
  await page.goto(ORIGIN);
  await expect.poll(() => backgroundState(page)).toBe('stopped');

  await allowByClick(page);
  // An open popup would keep the page awake.
  await closePopup(page);
  await arrival(page);
  expect(withTokens(site.atGate)).toHaveLength(1);
});

test('the wallet and consent outlive a sleep of the background page', async () => {
  const prefs = { 'extensions.background.idle.timeout': 2500 };
  const { page, site } = await visitor({ mode: 'open' }, { prefs });
  await stockUp(page);
  await expect.poll(() => backgroundState(page)).toBe('stopped');
  const issuances = site.issuances();

  site.gate.policy.mode = 'siege';
  await page.goto(`${ORIGIN}/letters`);
  await arrival(page);
  expect(site.issuances()).toBe(issuances);
});
