// Links from other sites, beside NoScript's cross-tab protection.

import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@playwright/test';
import {
  allowByClick,
  clickToolbarButton,
  closePopup,
  openOptions,
} from '../../dist/e2e/support/extension.js';
import { pressReload } from '../../dist/e2e/support/firefox-ui.js';
import {
  FOREIGN_ONION,
  followForeignLink,
  startForeignSite,
} from '../../dist/e2e/support/foreign-site.js';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { installNoScript } from '../../dist/e2e/support/noscript.js';
import { browserFor, closingLater, pageSays, useExtension, withTokens } from './fixtures.js';
import {
  addressFor,
  BROWSER,
  html,
  onionSite,
  ports,
  redirect,
  setOptions,
  shows,
  singleUsePasses,
  stockedSite,
  useBrowser,
} from './test-gates.js';

useExtension();
const browser = useBrowser();

test.beforeEach(async () => {
  ports[FOREIGN_ONION] = closingLater(await startForeignSite()).port;
});

async function follow(url, kind = 'new-tab', { page } = browser) {
  const tab = await followForeignLink(page, url, kind);
  return tab === page ? tab : closingLater(tab);
}

const clickLink = (tab) => tab.locator('a').click({ noWaitAfter: true });

/** Logs in on a calm day, by a cookie and by a password that Firefox remembers. */
async function logIn(site) {
  site.pages['/login'] = ({ headers }) =>
    headers.authorization
      ? { headers: { 'set-cookie': 'login=mine' } }
      : { status: 401, headers: { 'www-authenticate': 'Basic' } };
  site.options.mode = 'open';
  await browser.page.goto(site.origin);
  await browser.page.evaluate(() => {
    const request = new XMLHttpRequest();
    request.open('GET', '/login', false, 'x', 'y');
    request.send();
  });
  site.options.mode = 'siege';
  site.log.length = 0;
}

const showsLogin = ({ headers }) =>
  /login=|^Basic/m.test(`${headers.cookie}\n${headers.authorization}`);
const loggedIn = (site) => site.log.filter(showsLogin).map(({ url }) => url);

for (const level of ['standard', 'safer', 'safest']) {
  test(`at ${level} each kind of link gets in with no click, and the next page is free`, async () => {
    const visitor = level === BROWSER.level ? browser : await browserFor(ports, { level });
    const options = visitor.options ?? (await openOptions(visitor.page));
    await setOptions({ options }, { allSites: true });
    for (const kind of ['same-tab', 'new-tab', 'middle-click']) {
      const pages = createServer(({ url }, response) => {
        const cookie = url === '/' ? { 'set-cookie': 'login=mine' } : {};
        response.writeHead(200, { 'content-type': 'text/html', ...cookie });
        response.end(`<link rel="icon" href="data:,">This is ${url}. <a href="/next">Next</a>`);
      });
      const site = closingLater(await startGuardedSite({ site: pages, mode: 'open', price: 1 }));
      const origin = `http://${addressFor(site)}`;
      await visitor.page.goto(origin);
      site.gate.policy.mode = 'siege';

      const tab = await follow(`${origin}/linked`, kind, visitor);
      await pageSays(tab, 'This is /linked');
      await tab.bringToFront();
      await clickLink(tab);
      await pageSays(tab, 'This is /next');
      const isProtected = kind !== 'same-tab' && level !== 'safest';
      expect(site.atSite.slice(1).map(({ url, headers }) => [url, headers.cookie])).toEqual([
        ['/linked', isProtected ? undefined : 'login=mine'],
        ['/next', 'login=mine'],
      ]);
      expect(withTokens(site.atGate)).toHaveLength(1);
    }
  });
}

for (const last of ['Postern', 'NoScript']) {
  test(`a retry neither sends nor replaces a withheld login, when ${last} has the last word`, async () => {
    if (last === 'NoScript') await installNoScript(browser.page, BROWSER.level);
    const site = await stockedSite(browser.page);
    await logIn(site);
    site.options.tamper.site = (reply) => {
      const cookies = ['login=stranger', reply.headers['set-cookie'] ?? []].flat();
      return { ...reply, headers: { ...reply.headers, 'set-cookie': cookies } };
    };
    site.pages['/old'] = redirect(302, '/new');
    site.pages['/new'] = html('Moved here. <a href="/next">Next</a>');

    const tab = await follow(`${site.origin}/old`);
    await pageSays(tab, 'Moved here');
    expect(loggedIn(site)).toEqual([]);

    await clickLink(tab);
    await pageSays(tab, 'welcome to /next');
    expect(site.hits('/next').map(({ headers }) => headers.cookie)).toEqual([
      expect.stringMatching(/^login=mine; postern=[\w-]+$/),
    ]);
    expect(site.tokensShown()).toHaveLength(1);
  });
}

test('tabs that were kept from a new pass cost no token and stop nothing, and a reload gets in', async () => {
  const site = await stockedSite(browser.page, { passSeconds: 600 });
  await logIn(site);
  await browser.page.goto(`${site.origin}/typed`);
  site.log.length = 0;
  let tab;
  for (const kind of ['new-tab', 'middle-click', 'new-tab']) {
    tab = await follow(`${site.origin}/linked`, kind);
    await pageSays(tab, 'token-needed');
  }
  expect(site.log.map(({ headers }) => headers.cookie)).toEqual([undefined, undefined, undefined]);

  await pressReload(tab);
  await pageSays(tab, 'welcome to /linked');
  expect([loggedIn(site), site.tokensShown()]).toEqual([['/linked'], []]);
  // This gate's pass does not cover subdomains, so only an extension that has not stopped gets in.
  await tab.goto(`http://www.${site.host}/elsewhere`);
  await pageSays(tab, 'welcome to /elsewhere');
});

test('the cookie of a lapsed pass does not keep a protected tab from paying', async () => {
  const site = await stockedSite(browser.page);
  await logIn(site);
  await browser.page.evaluate('document.cookie = "postern=lapsed"');
  await pageSays(await follow(`${site.origin}/linked`), 'welcome to /linked');
  expect(loggedIn(site)).toEqual([]);
  expect(site.tokensShown()).toHaveLength(1);
});

test('the popup tells a withheld pass, and a site that is down, for what they are', async () => {
  const pages = createServer(({ url }, response) => {
    if (url === '/down') response.destroy();
    else response.setHeader('content-type', 'text/html').end(`This is ${url}`);
  });
  // The gate's page then reloads too late to count as the visitor's click.
  const intercept = (gate) => async (request, response) => {
    if (request.url.includes('/wait')) await sleep(1200);
    gate(request, response);
  };
  const site = closingLater(await startGuardedSite({ site: pages, price: 1, intercept }));
  const origin = `http://${addressFor(site)}`;
  const popupShows = async (tab, words) => {
    await tab.bringToFront();
    await shows(await clickToolbarButton(tab), words);
    await closePopup(tab);
  };
  await setOptions(browser, { allSites: true });
  await browser.page.goto(`${origin}/down`);
  await popupShows(browser.page, /^The page did not open[\s\S]*A pass/);

  const tab = await follow(`${origin}/linked`);
  // Looking into a tab counts as the visitor's action, so it first reloads unobserved.
  await expect.poll(() => site.atGate.filter(({ url }) => url === '/linked')).toHaveLength(2);
  await pageSays(tab, 'Open the page');
  await popupShows(tab, /^You have a pass[\s\S]*A pass/);
  await tab.getByRole('button', { name: 'Open the page' }).click({ noWaitAfter: true });
  await pageSays(tab, 'This is /linked');
  await popupShows(tab, /^You are in/);
  expect(site.atGate.filter(({ headers }) => headers.authorization)).toHaveLength(1);
});

test('the click that allows a site gets a protected tab in, still without the login', async () => {
  const site = await onionSite();
  await logIn(site);
  await browser.page.evaluate('document.cookie = "postern=stale"');
  const tab = await follow(`${site.origin}/linked`);
  await pageSays(tab, 'token-needed');
  // Any sooner, and NoScript would take the reload for the visitor's own.
  await sleep(1000);
  await allowByClick(tab);
  await pageSays(tab, 'welcome to /linked');
  await closePopup(tab);
  expect(site.hits('/linked').filter(({ headers }) => headers.cookie)).toEqual([]);
  expect(loggedIn(site)).toEqual([]);
});

test('a link too soon after another gets in by a reload', async () => {
  const site = await stockedSite(browser.page, singleUsePasses());
  await pageSays(await follow(`${site.origin}/first`, 'same-tab'), 'welcome to /first');
  await pageSays(await follow(`${site.origin}/second`, 'same-tab'), 'token-needed');
  await pressReload(browser.page);
  await pageSays(browser.page, 'welcome to /second');
  expect(site.tokensShown()).toHaveLength(2);
});

test.describe('a foreign page cannot stop it', () => {
  async function expectVisitorGetsIn(site) {
    Object.assign(site.options, { mode: 'siege', refusesTokens: false, price: 0 });
    await browser.page.goto(`${site.origin}/typed`);
    expect(await browser.page.evaluate('document.body.innerText')).toBe('welcome to /typed');
  }

  test('by a link, or a redirect, to where tokens are refused', async () => {
    const linked = await stockedSite(browser.page, { refusesTokens: true });
    await pageSays(await follow(linked.origin, 'same-tab'), 'token-forged');
    await expectVisitorGetsIn(linked);

    const site = await stockedSite(browser.page, { refusesTokens: true });
    const foreigner = await onionSite({ mode: 'open' });
    foreigner.pages['/'] = redirect(302, site.origin);
    await browser.page.goto(foreigner.origin);
    await pageSays(browser.page, 'token-forged');
    await expectVisitorGetsIn(site);
  });

  test('by links that use up the time cap', async () => {
    await setOptions(browser, { allSites: true, capSeconds: 1 });
    const site = await onionSite({ price: 100_000_000 });
    await pageSays(await follow(site.origin, 'same-tab'), 'token-needed');
    expect(site.requestsTo('quote')).toHaveLength(1);
    await expectVisitorGetsIn(site);
  });

  for (const method of ['get', 'post']) {
    test(`by a ${method} of a page that then asks without end`, async () => {
      const site = await stockedSite(browser.page, singleUsePasses());
      const foreigner = await onionSite({ mode: 'open' });
      foreigner.pages['/'] = html(`<form action="${site.origin}/busy" method="${method}"></form>
        <script>onload = () => document.forms[0].submit()</script>`);
      const busy = html(`<body><script>(async () => {
        for (let n = 0; n < 14; n++) await fetch('/data');
        document.body.append('Done');
      })()</script>`);
      const guarded = site.options.tamper.site;
      site.options.tamper.site = (reply, { url }) =>
        url.startsWith('/busy') ? busy : guarded(reply);
      await browser.page.goto(foreigner.origin, { waitUntil: 'commit' });
      await pageSays(browser.page, 'Done');
      expect(site.tokensShown()).toHaveLength(4);
      await expectVisitorGetsIn(site);
    });
  }
});
