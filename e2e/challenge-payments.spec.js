// How the challenge page pays for a pass.

import { once } from 'node:events';
import { expect, test } from '@playwright/test';
import { fixRate } from '../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../dist/e2e/support/programs.js';
import {
  capture,
  closeAfterEach,
  inChromium,
  inFirefox,
  isPayment,
  plainPages,
} from './challenged-browser.js';

skipWithout(test, 'firefox-esr', 'chromium');
closeAfterEach();

test('the next pass is bought without the last one', async () => {
  const options = { site: plainPages(), price: 1, passRequests: 1 };
  const { page, origin, site } = await inChromium({}, options);
  for (const path of ['/first', '/second']) {
    await page.goto(origin + path);
    await page.locator('h2').waitFor();
  }
  const purchases = site.atGate.filter(isPayment);
  expect(purchases.map(({ headers }) => headers.cookie)).toEqual([undefined, undefined]);
});

test.describe('when a page costs several tokens', () => {
  /** `onPayment(count, next, response)` stands before the gate, and `paid` lists what was offered. */
  async function openAtRate(open, tokens, onPayment = (_count, next) => next()) {
    const paid = [];
    const intercept = (gate) => async (request, response) => {
      if (!isPayment(request)) return gate(request, response);
      await once(request, 'readable');
      const body = request.read();
      request.unshift(body);
      onPayment(paid.push(body[0]), () => gate(request, response), response);
    };
    const opened = await open({}, { site: plainPages(), price: 2, intercept });
    fixRate(opened.site, tokens);
    return { ...opened, paid };
  }
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const visit = async (page, url) => {
    await page.goto(url, { waitUntil: 'commit' });
    await page.locator('h2').waitFor();
  };

  for (const [name, open] of Object.entries({ Firefox: inFirefox, Chromium: inChromium })) {
    test(`${name} pays exactly that, in instalments, and makes no token`, async () => {
      const { page, origin, site, paid } = await openAtRate(open, 12);
      await visit(page, `${origin}/a%2Fb?c=d#e`);
      expect([paid[0], sum(paid)]).toEqual([1, 12]);
      const asked = site.atGate.map(({ url }) => url).filter((url) => !url.includes('/assets/'));
      expect([...new Set(asked)].filter((url) => url !== '/favicon.ico')).toEqual([
        '/a%2Fb?c=d',
        '/.well-known/postern/pass?for=%2Fa%252Fb%3Fc%3Dd',
      ]);
    });
  }

  test('progress is of the whole, and a falling rate ends the work early', async () => {
    let goOn;
    const { page, origin, site, paid } = await openAtRate(inChromium, 400, (count, next) => {
      if (count === 2) goOn = next;
      else next();
    });
    await page.goto(origin);
    await expect.poll(() => paid.length).toBe(2);
    const shown = await page.evaluate('document.querySelector("progress").value');
    expect(shown).toBeCloseTo(sum(paid) / 400);
    await expect(page.getByRole('status')).toHaveText('Solving the puzzle…');
    await capture(page, 'instalments');
    fixRate(site, 2);
    goOn();
    await page.locator('h2').waitFor();
    expect(paid).toHaveLength(2);
  });

  test('work outlives a 503 and a lost reply', async () => {
    const { page, origin, site } = await openAtRate(inFirefox, 1, (count, next, response) => {
      if (count === 1) return response.writeHead(503).end();
      if (count === 2) response.writeHead = response.end = () => response.destroy();
      next();
    });
    await visit(page, origin);
    const payments = site.atGate.filter(isPayment).map(({ headers }) => headers['postern-work']);
    expect(payments).toEqual(Array(3).fill(payments[0]));
  });

  test('a pass that is merely low is topped up, straight after a reload too', async () => {
    const { page, origin, site, paid } = await openAtRate(inChromium, 1, (count, next, reply) => {
      if (count === 1) reply.once('finish', () => fixRate(site, 5));
      next();
    });
    await visit(page, origin);
    expect(sum(paid)).toBe(5);
    expect(site.atGate.filter(({ url }) => url === '/')).toHaveLength(3);
  });

  test('a gate that never finds the pass enough does not cause an endless loop', async () => {
    const { page, origin, site, paid } = await openAtRate(inChromium, 1);
    site.gate.policy.tariff.isAffordable = () => false;
    await page.goto(origin, { waitUntil: 'commit' });
    await expect(page.getByRole('status')).toHaveText('The price keeps rising.');
    await capture(page, 'keeps-rising');
    expect(sum(paid)).toBe(1 + 1 + 2 + 3);
  });

  test('if the pass does not come back, it pays only once', async () => {
    const intercept = (gate) => (request, response) => {
      delete request.headers.cookie;
      gate(request, response);
    };
    const { page, origin, site } = await inChromium({}, { intercept });
    fixRate(site, 50);
    await page.goto(origin, { waitUntil: 'commit' });
    await expect(page.getByText('Your browser did not send it back')).toBeVisible();
    expect(site.issuances()).toBe(1);
  });
});
