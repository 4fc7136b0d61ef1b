// Connections that go silent while the challenge page's script is at work.

import { expect, test } from '@playwright/test';
import { fixRate } from '../../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { capture, closeAfterEach, inChromium, isPayment } from '../challenged-browser.js';
import { hurry, isInside, isWait, shows, siteWithForm, visibleText } from './fixtures.js';

skipWithout(test, 'chromium');
closeAfterEach();

const isScript = ({ url }) => url.includes('/assets/');
const isCheck = ({ method, url }) => method === 'GET' && url.includes('/pass?');
const isQuote = ({ url }) => url.includes('/work?');

const neverAnswered = () => {};
const answerIsLost = (gate, request, response) => {
  response.writeHead = response.end = () => response;
  gate(request, response);
};
const stallsHalfWay = (_gate, _request, response) => response.writeHead(200).write('{');

/** Each of `mishaps` is a test for a request, and what befalls the first that passes it. */
async function visit(mishaps, options) {
  const intercept = (gate) => (request, response) => {
    const at = mishaps.findIndex(([fits]) => fits(request));
    if (at === -1) gate(request, response);
    else mishaps.splice(at, 1)[0][1](gate, request, response);
  };
  const opened = await inChromium({}, { site: siteWithForm(), price: 1, intercept, ...options });
  await hurry(opened.context);
  return opened;
}

const workPaid = ({ atGate }) => atGate.filter(isPayment).map((it) => it.headers['postern-work']);

test('every step is tried again, and the work is kept', async () => {
  const mishaps = [
    [isScript, neverAnswered],
    [isPayment, neverAnswered],
    [isPayment, answerIsLost],
    [isCheck, neverAnswered],
  ];
  const { page, origin, site } = await visit(mishaps);
  fixRate(site, 2);
  await page.goto(origin, { waitUntil: 'commit' });
  await shows(page, 'Trying again… Your work is kept.');
  await isInside(page);
  expect(mishaps).toEqual([]);
  const paid = workPaid(site);
  expect(paid.slice(0, 3)).toEqual(Array(3).fill(paid[0]));
  expect(new Set(paid).size).toBe(2);
});

test('when all three answers to a payment are lost, it solves again', async () => {
  const lost = (gate, request, response) => {
    response.writeHead = response.end = () => response.destroy();
    gate(request, response);
  };
  const mishaps = [...Array(3).fill([isPayment, lost]), [isQuote, stallsHalfWay]];
  const { page, origin, site } = await visit(mishaps);
  await page.goto(origin, { waitUntil: 'commit' });
  await isInside(page);
  expect([mishaps, new Set(workPaid(site)).size]).toEqual([[], 2]);
  expect(site.atGate.filter(isWait)).toEqual([]);
});

test('a tab that never gives the lock back holds up no other', async () => {
  const rules = [{ path: '/frozen', token: 'exempt' }];
  const { page, context, origin } = await visit([], { rules });
  await page.goto(`${origin}/frozen`);
  await page.evaluate(
    () =>
      new Promise((held) => {
        navigator.locks.request('postern-pass', () => new Promise(() => held()));
      }),
  );
  const tab = await context.newPage();
  await tab.goto(origin, { waitUntil: 'commit' });
  await isInside(tab);
});

test('a place in line is promised only with a ticket, and silence never ends the wait', async () => {
  let isDown = true;
  const intercept = (gate) => (request, response) => {
    if (isDown && isWait(request)) response.destroy();
    else gate(request, response);
  };
  const { page, context, origin, site } = await visit([], { intercept });
  await context.addInitScript('delete self.WebAssembly');
  await page.goto(origin);
  await shows(page, 'No answer from the site');
  expect(await visibleText(page)).not.toContain('is kept');
  isDown = false;
  await shows(page, /Expected wait: (5|10) seconds/);
  isDown = true;
  await shows(page, 'Your place in line is kept');
  await capture(page, 'silent');
  // More failures in a row than end one round of asking.
  const asked = site.atGate.length;
  await expect.poll(() => site.atGate.length).toBeGreaterThan(asked + 14);
  isDown = false;
  await isInside(page);
});

test('a pass that is withheld and too low is topped up, and cookies are not blamed', async () => {
  let loads = 0;
  const intercept = (gate) => (request, response) => {
    if (request.url === '/' && ++loads === 2) {
      delete request.headers.cookie;
      fixRate(opened.site, 3);
    }
    gate(request, response);
  };
  const opened = await visit([], { intercept });
  const { page, origin } = opened;
  await page.goto(origin, { waitUntil: 'commit' });
  await page.getByRole('button', { name: 'Open the page' }).click();
  await isInside(page);
  expect(loads).toBe(3);
});
