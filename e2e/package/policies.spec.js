// What docs/reference/sdk.md says of each part of the CSP, of other origins, and of silent connections.

import { expect, test } from '@playwright/test';
import { ROUTES } from '#sdk/wire/names.js';
import { launchChromium } from '../../dist/e2e/support/chromium.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { startDirectory } from './directory.js';
import { buildExample, CSP, loadNews, NEWS, press, serveBehindGate } from './sites.js';

skipWithout(test, 'chromium');

let folder, browser, page;
const servers = [];

test.beforeAll(async () => {
  folder = await buildExample('plain-page');
  browser = await launchChromium();
  page = browser.page;
});
test.afterAll(() => browser?.close());
test.afterEach(() => Promise.all(servers.splice(0).map((server) => server.close())));

async function startSite(options) {
  const site = await serveBehindGate(folder, options);
  servers.push(site);
  return { ...site, origin: `http://127.0.0.1:${site.port}` };
}

async function openSite(options) {
  const site = await startSite(options);
  await page.goto(`${site.origin}/app/`);
  return site;
}

const fetchNewsFrom = (origin) =>
  page.evaluate(
    (origin) =>
      new Postern({ origin }).fetch('/api/news').then(
        (response) => response.text(),
        ({ code }) => code,
      ),
    origin,
  );

const OUTCOMES = [
  ['as stated', CSP, NEWS],
  ["without 'wasm-unsafe-eval'", CSP.replace("'wasm-unsafe-eval'", ''), 'Failed (cannot-solve)'],
  [
    'with no workers',
    CSP.replace("worker-src 'self'", "worker-src 'none'"),
    'Failed (cannot-solve)',
  ],
  ['without connect-src', CSP.replace("connect-src 'self'", ''), 'Failed (network)'],
];
for (const [name, csp, outcome] of OUTCOMES) {
  test(`the policy ${name} gives "${outcome}"`, async () => {
    await openSite({ csp });
    expect(await loadNews(page)).toContain(outcome);
  });
}

/** Runs in the page, and gives it `passDeadlines()`, which ends its long timers at once. */
function takeOverDeadlines() {
  const [deadlines, set, clear] = [new Map(), setTimeout, clearTimeout];
  globalThis.setTimeout = (action, ms) => {
    const timer = set(action, ms);
    if (ms >= 30_000) deadlines.set(timer, action);
    return timer;
  };
  globalThis.clearTimeout = (timer) => {
    deadlines.delete(timer);
    clear(timer);
  };
  globalThis.passDeadlines = () => {
    for (const action of [...deadlines.values()]) action();
  };
}

test('an answer that stalls holds up no other tab, and is asked for again with the same work', async () => {
  let hasStalled = false;
  const intercept = (gate) => (request, response) => {
    if (request.url === ROUTES.issue && !hasStalled) {
      response.end = () => {
        hasStalled = true;
        response.write('x');
      };
    }
    gate(request, response);
  };
  const site = await openSite({ intercept });
  await page.evaluate(takeOverDeadlines);
  const loading = loadNews(page);
  await expect.poll(() => hasStalled, { timeout: 30_000 }).toBe(true);

  const other = await page.context().newPage();
  await other.goto(page.url());
  expect(await press(other, '#stock')).toBe('Stocked up.');
  await other.close();

  await page.evaluate('passDeadlines()');
  expect(await loading).toBe(NEWS);
  const paid = site.atGate.flatMap(({ headers }) => headers['postern-work'] ?? []);
  expect(paid).toHaveLength(3);
  expect(new Set(paid).size).toBe(2);
});

test('WebAssembly that stalls half way is downloaded again', async () => {
  const stalled = new Set();
  const intercept = (gate) => (request, response) => {
    if (!request.url.endsWith('.wasm') || stalled.has(request.url)) return gate(request, response);
    response.writeHead(200, { 'cache-control': 'max-age=600' }).write('\0asm');
    stalled.add(request.url);
  };
  await openSite({ intercept });
  await page.evaluate(takeOverDeadlines);
  await page.click('#load');
  await expect.poll(() => stalled.size).toBe(2);
  await page.evaluate('passDeadlines()');
  // Sooner than the second deadline, after which a third try might succeed.
  await expect(page.locator('output')).toHaveText(NEWS, { timeout: 50_000 });
});

test('a page cannot enter a gate on another origin, even if the site allows it', async () => {
  const headers = { 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' };
  const other = await startSite({ headers });
  await openSite({ csp: `${CSP} ${other.origin}` });
  expect(await fetchNewsFrom(other.origin)).toBe('network');
  expect(other.atGate.map(({ method }) => method)).toEqual(['GET']);
  expect(other.atSite).toEqual([]);
});

test("the SDK's files from another origin cannot start a worker", async () => {
  const other = await startSite({ headers: { 'access-control-allow-origin': '*' } });
  const site = await openSite({ csp: CSP.replaceAll("'self'", `'self' ${other.origin}`) });
  await page.evaluate(
    `import('${other.origin}/app/postern/postern.js').then((sdk) => { Postern = sdk.Postern; })`,
  );
  expect(await fetchNewsFrom(site.origin)).toBe('cannot-solve');
});

test('a directory on another origin has to be named in connect-src', async () => {
  const directory = await startDirectory();
  servers.push(directory);
  const lookUp = () =>
    page.evaluate(
      ([address, url]) => lookup(address, { directories: [url] }).catch(({ code }) => code),
      [directory.listed.address, directory.origin],
    );
  await openSite();
  expect(await lookUp()).toBe('network');
  await openSite({ csp: `${CSP} ${directory.origin}` });
  expect(await lookUp()).toMatchObject({ published: true });
});
