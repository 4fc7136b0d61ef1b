// The challenge page away from its usual path. Screenshots land in test-results/.

import { createServer } from 'node:http';
import { expect, test } from '@playwright/test';
import { skipWithout } from '../dist/e2e/support/programs.js';
import { listenOnLoopback } from '../dist/e2e/support/servers.js';
import { pageShows } from '../dist/e2e/waiting/flooded-site.js';
import {
  arrival,
  capture,
  closeAfterEach,
  closingLater,
  inChromium,
  inFirefox,
  isPayment,
} from './challenged-browser.js';

skipWithout(test, 'firefox-esr', 'chromium');

closeAfterEach();

/** Keeps the page from finishing, however lucky the solver is. */
const holdingPayments = (gate) => (request, response) => {
  if (!isPayment(request)) gate(request, response);
};

test('in Chromium, a challenged link from another site gains no Strict cookie', async () => {
  const pages = createServer((request, response) => {
    if (request.url === '/login') response.setHeader('set-cookie', 'session=1; SameSite=Strict');
    response.setHeader('content-type', 'text/html').end('<h2>The site</h2>');
  });
  const rules = [{ path: '/login', token: 'exempt' }];
  const { page, context, origin, site } = await inChromium({}, { site: pages, price: 1, rules });
  const linking = createServer((request, response) =>
    response
      .setHeader('content-type', 'text/html')
      .end(`<a href="${origin}${decodeURIComponent(request.url)}">Go</a>`),
  );
  const elsewhere = `http://localhost:${closingLater(await listenOnLoopback(linking)).port}`;
  const arrivalAt = async (path) => {
    await page.locator('h2').waitFor();
    await expect.poll(() => page.evaluate('document.readyState')).toBe('complete');
    expect(page.url()).toBe(origin + path);
    await context.clearCookies({ name: 'postern' });
    const { headers } = site.atSite.find(({ url }) => url === path.replace(/#.*/, ''));
    return [headers.cookie, headers['sec-fetch-site']];
  };

  await page.goto(`${origin}/login`);
  await page.goto(`${origin}/typed`);
  expect((await arrivalAt('/typed'))[0]).toBe('session=1');
  await page.evaluate('sessionStorage.clear()');
  for (const path of ['/linked?a=1', '//linked#place']) {
    await page.goto(`${elsewhere}/${encodeURIComponent(path.slice(1))}`);
    await page.evaluate('document.querySelector("a").click()');
    expect(await arrivalAt(path)).toEqual([undefined, 'cross-site']);
    // Or the next page would take the missing pass for one that has just failed.
    await page.evaluate('sessionStorage.clear()');
  }
});

for (const [name, open] of Object.entries({ Firefox: inFirefox, Chromium: inChromium })) {
  for (const colorScheme of ['light', 'dark']) {
    test(`${name} shows progress, ${colorScheme}, wide and narrow`, async () => {
      const { page, origin } = await open(
        { colorScheme },
        { price: 1500, intercept: holdingPayments },
      );
      await page.goto(origin);
      await expect(page.locator('#detail')).toContainText('left');
      await expect
        .poll(() => page.evaluate('document.querySelector("progress").value'))
        .toBeGreaterThan(0.1);
      await capture(page, 'solving');

      const paper = await page.evaluate('getComputedStyle(document.body).backgroundColor');
      expect(Number(paper.match(/\d+/)[0]) > 128).toBe(colorScheme === 'light');
      await page.setViewportSize({ width: 320, height: 600 });
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(320);
    });
  }
}

/** Has a form at /form, and answers all else in a way that leaves the browser where it is. */
const siteThatShowsNothing = (status, headers) =>
  createServer(({ url }, response) => {
    if (url !== '/form') return response.writeHead(status, headers).end();
    response.writeHead(200, { 'content-type': 'text/html' });
    response.end('<form method="post" action="/sent"><button name="a">Go</button></form>');
  });
const ATTACHMENT = { 'content-disposition': 'attachment; filename=a.txt' };

/** Submits the form just as a siege begins. */
async function challengedForm(open, status, headers) {
  const options = { mode: 'open', site: siteThatShowsNothing(status, headers) };
  const { page, origin, site } = await open({}, options);
  await page.goto(`${origin}/form`);
  site.gate.policy.mode = 'siege';
  await page.getByRole('button', { name: 'Go' }).click();
  const posts = () => site.atSite.filter(({ method }) => method === 'POST').length;
  return { page, posts, send: page.getByRole('button', { name: 'Send the form' }) };
}

for (const [name, open] of Object.entries({ Firefox: inFirefox, Chromium: inChromium })) {
  test(`the page that stays after a 204 no longer calls the form unsent, in ${name}`, async () => {
    const { page, posts, send } = await challengedForm(open, 204);
    await send.click({ noWaitAfter: true });
    await expect.poll(posts).toBe(1);
    // Locators would wait for ever for this navigation to end.
    const text = await page.evaluate('document.title + document.body.innerText');
    expect(text).toMatch(/handed to your browser.*showed nothing.*Nothing happened/s);
    expect(text).not.toMatch(/not sent|not received|Keep this tab|Send the form/);
  });
}

test('the page that stays sends a form again only when asked to', async () => {
  const { page, posts, send } = await challengedForm(inChromium, 200, ATTACHMENT);
  await send.click();
  await expect.poll(posts).toBe(1);
  await expect(page.getByRole('button')).toHaveCount(0);
  await page.getByText('Nothing happened?').click();
  const again = page.getByRole('button');
  await expect(again).toHaveText('Send it again');
  await capture(page, 'handed-over');

  // Each reload fires this event, so one that must not happen needs no waiting for.
  await page.evaluate('reloads = 0; navigation.onnavigate = () => { reloads++ }; 0');
  await again.click({ trial: true });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  expect(await page.evaluate('reloads')).toBe(0);
  await again.click();
  await expect.poll(posts).toBe(2);
  expect(await page.evaluate('reloads')).toBe(1);
});

test('the page that stays after a download says where to look', async () => {
  const { page, origin } = await inChromium({}, { site: siteThatShowsNothing(200, ATTACHMENT) });
  const download = page.waitForEvent('download');
  await page.goto(`${origin}/file`, { waitUntil: 'commit' });
  await download;
  await expect(page.getByRole('heading')).toHaveText('Your browser was asked to open the page');
  await expect(page.getByRole('status')).toContainText('in your downloads');
  await expect(page.locator('progress')).toBeHidden();
  await expect(page.getByRole('button')).toHaveCount(0);
});

test('at Safer it says that WebAssembly is off, and downloads no module', async () => {
  const { page, origin, site } = await inFirefox({ level: 'safer' });
  await page.goto(origin);
  await expect(page.locator('#cause')).toContainText('WebAssembly switched off');
  await expect(page.locator('#advice')).toContainText('can take long or fail');
  await capture(page, 'safer');
  expect(site.atGate.filter(({ url }) => url.includes('/assets/'))).toMatchObject([
    { url: expect.stringContaining('/waiting.') },
  ]);
});

const NO_COOKIES = {
  'network.cookie.cookieBehavior': 2,
  'network.cookie.cookieBehavior.pbmode': 2,
};

test('at Safest it says that scripts are off, and stops refreshing if cookies are too', async () => {
  const { page, origin, site } = await inFirefox({ level: 'safest', prefs: NO_COOKIES });
  await page.goto(origin);
  await pageShows(page, 'document.body.innerText.includes("Scripts are off")');
  await pageShows(
    page,
    'document.querySelector("div iframe").contentDocument.title === "Cookies are blocked."',
  );
  await capture(page, 'safest-no-cookies');
  await pageShows(page, 'document.querySelector("[http-equiv]") === null');
  expect(site.atGate.filter(({ url }) => url === '/')).toHaveLength(2);
});

test('with cookies blocked it says so before any work', async () => {
  const { page, origin, site } = await inFirefox({ prefs: NO_COOKIES });
  await page.goto(origin);
  await expect(page.getByRole('status')).toHaveText('Cookies are blocked.');
  expect(site.issuances()).toBe(0);
});

test('a pass that gets lost ends in an explanation, not a loop', async () => {
  let losing = true;
  const intercept = (gate) => (request, response) => {
    if (losing) delete request.headers.cookie;
    gate(request, response);
  };
  const { page, origin, site } = await inFirefox({}, { intercept });
  await page.goto(`${origin}/?kept`, { waitUntil: 'commit' });
  await expect(page.getByText('Your browser did not send it back')).toBeVisible();
  await capture(page, 'lost-pass');
  expect(site.issuances()).toBe(1);

  losing = false;
  await page.getByRole('button', { name: 'Try again' }).click();
  await arrival(page);
  expect(site.atSite[0].url).toBe('/?kept');
  expect(site.issuances()).toBe(1);
});

test('tabs share one solve', async () => {
  const held = [];
  const intercept = (gate) => (request, response) => {
    if (isPayment(request)) held.push(() => gate(request, response));
    else gate(request, response);
  };
  const { context, origin, site } = await inFirefox({}, { intercept });
  const tabs = [await context.newPage(), await context.newPage(), await context.newPage()];
  for (const tab of tabs) {
    await tab.goto(origin);
    await expect(tab.getByRole('status')).not.toBeEmpty();
  }
  await expect.poll(() => held.length).toBe(1);
  held[0]();
  for (const tab of tabs) await arrival(tab);
  expect(site.issuances()).toBe(1);
});

test('it waits instead if the price is absurd, or the script does not load or cannot solve', async () => {
  let missing;
  // No wait may end before the last tab has opened, or that one would have a pass already.
  let openLine;
  const line = new Promise((resolve) => {
    openLine = resolve;
  });
  const intercept = (gate) => async (request, response) => {
    if (request.headers.cookie?.includes('postern-ticket')) await line;
    if (request.url.includes(missing)) response.writeHead(503).end();
    else if (!request.socket.destroyed) gate(request, response);
  };
  const { context, origin, site } = await inChromium({}, { price: 1_000_000_000, intercept });
  const tabs = [];
  // In this order, since what has loaded once is cached.
  for (const [name, lost, words] of [
    ['no-script', '.js', 'did not load, so you wait'],
    ['no-solver', '.nothing', 'cannot solve the puzzle, so you wait'],
    ['too-hard', '.nothing', 'The puzzle is too hard at the moment, so you wait'],
  ]) {
    missing = lost;
    const tab = await context.newPage();
    if (name === 'no-solver') await tab.addInitScript('delete self.Worker');
    await tab.goto(origin);
    await expect(tab.locator('main')).toContainText(words, { useInnerText: true });
    await capture(tab, name);
    tabs.push(tab);
  }
  openLine();
  for (const tab of tabs) await arrival(tab);
  expect(site.issuances()).toBe(0);
});

test('another site can neither frame the page nor have its form resent as our own', async () => {
  const { page, origin, site } = await inChromium();
  const foreign = closingLater(
    await listenOnLoopback((_request, response) => {
      response.writeHead(200, { 'content-type': 'text/html' });
      response.end(`<iframe src="${origin}/"></iframe>
        <form method="post" action="${origin}/letters"><button name="text" value="x">Go</button></form>`);
    }),
  );
  await page.goto(`http://localhost:${foreign.port}/`);
  await page.getByRole('button').click();
  await expect(page.getByRole('heading')).toHaveText('Your form was not sent');
  await expect(page.getByRole('button')).toHaveCount(0);
  expect(site.atGate.map(({ method, url }) => `${method} ${url}`)).toEqual([
    'GET /',
    'POST /letters',
  ]);
});

test('the page is under 4 KB, and under 45 KB with all that it loads', async () => {
  const { page, origin, site } = await inChromium();
  await page.goto(origin, { waitUntil: 'commit' });
  await arrival(page);
  const sentBytes = async (path) => {
    const response = await page.context().request.get(origin + path);
    return Number(response.headers()['content-length']);
  };
  const assets = new Set(
    site.atGate.map(({ url }) => url).filter((url) => url.includes('/assets/')),
  );
  const sizes = await Promise.all([...assets].map(sentBytes));
  await page.context().clearCookies();
  const html = await page.context().request.get(origin, { headers: { accept: 'text/html' } });

  expect(html.status()).toBe(401);
  expect((await html.body()).length).toBeLessThan(4000);
  expect(sizes).toHaveLength(1);
  expect(sizes.reduce((sum, size) => sum + size, 4000)).toBeLessThan(45_000);
});
