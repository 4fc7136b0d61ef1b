// Waiting without script, on a network that loses requests. These take real time.

import { expect, test } from '@playwright/test';
import { pressReload } from '../../dist/e2e/support/firefox-ui.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { closeAfterEach, inChromium, inFirefox } from '../challenged-browser.js';
import {
  FORM_IS_OPEN,
  isInside,
  isWait,
  shows,
  siteWithForm,
  switchScriptOff,
} from './fixtures.js';

skipWithout(test, 'firefox-esr', 'chromium');
closeAfterEach();

/** Browsers repeat a request at once if its connection breaks, so this one stays lost for a while. */
function losing(nth, mishap) {
  let [count, lostUrl, lostAt] = [0];
  return (gate) => (request, response) => {
    if (isWait(request) && ++count === nth) [lostUrl, lostAt] = [request.url, Date.now()];
    if (request.url === lostUrl && Date.now() - lostAt < 2000) mishap(response);
    else gate(request, response);
  };
}

const dropped = (response) => response.destroy();
const silence = () => {};

test('with script off by the pref, a form outlives a dropped request of the wait', async () => {
  const site = siteWithForm();
  const options = { site, rules: FORM_IS_OPEN, intercept: losing(2, dropped) };
  const { page, origin } = await inFirefox({ level: 'safest', javascript: false }, options);
  await page.goto(`${origin}/form`);
  await page.locator('button').click({ force: true, noWaitAfter: true });
  await shows(page, /Waiting in line… Expected wait: 10 seconds/);
  await shows(page, 'Ready. Reload to send it.');
  await pressReload(page);
  await isInside(page);
  expect(site.forms.map(({ start }) => start.includes('my words'))).toEqual([true]);
});

test('at Safest, a page opens although it arrives in pieces and the answer with its pass is lost', async () => {
  let hasLost = false;
  const intercept = (gate) => (request, response) => {
    const [writeHead, end] = [response.writeHead.bind(response), response.end.bind(response)];
    response.writeHead = (status, headers, ...rest) => {
      if (headers['postern-wait'] === 'ready' && !hasLost) {
        hasLost = true;
        response.end = () => response;
        return response;
      }
      if (status === 401) {
        response.end = (body) => {
          const at = body.indexOf('<iframe title');
          response.write(body.subarray(0, at));
          setTimeout(() => end(body.subarray(at)), 300);
        };
      }
      return writeHead(status, headers, ...rest);
    };
    delete request.headers['accept-encoding'];
    gate(request, response);
  };
  const options = { site: siteWithForm(), intercept };
  const { page, origin, site } = await inFirefox({ level: 'safest' }, options);
  await page.goto(`${origin}/#place`, { waitUntil: 'commit' });
  await isInside(page);
  expect([hasLost, site.gate.passes.size]).toEqual([true, 1]);
  expect(await page.evaluate('location.hash')).toBe('#place');
});

test('in Chromium, an address with a fragment opens, although a request meets silence', async () => {
  const options = { site: siteWithForm(), intercept: losing(2, silence) };
  const { page, origin, site } = await inChromium({}, options);
  await switchScriptOff(page);
  await page.goto(`${origin}/a?b#place`, { waitUntil: 'commit' });
  await isInside(page);
  // Each refresh of the page is one more request that must not be lost.
  expect(site.atGate.filter(({ url }) => url === '/a?b').length).toBeLessThanOrEqual(3);
  expect(site.issuances()).toBe(0);
});
