// Every state of the popup, and the options. Screenshots land in test-results/.

import { expect, test } from '@playwright/test';
import { Refusal } from '#service/gate/refusal.js';
import {
  allowByClick,
  clickToolbarButton,
  closePopup,
  openOptions,
  toolbarButton,
  unusableControls,
} from '../../dist/e2e/support/extension.js';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { listenOnLoopback, ONION } from '../../dist/e2e/support/servers.js';
import {
  arrival,
  browserFor,
  closingLater,
  ORIGIN,
  pageSays,
  popupSays,
  useExtension,
} from './fixtures.js';

useExtension();

const onion = (name) => `${name.padEnd(56, 'x')}.onion`;

/** Keeps the work from ending before it is cancelled. */
const neverIssuing = (gate) => (request, response) =>
  request.url.endsWith('/issue') || gate(request, response);

for (const colorScheme of ['light', 'dark']) {
  test(`every state, ${colorScheme}`, async () => {
    const start = async (options) => closingLater(await startGuardedSite(options));
    let stalling = true;
    const stalled = [];
    const stall = (gate) => (request, response) =>
      stalling && request.url.endsWith('/issue')
        ? stalled.push(() => gate(request, response))
        : gate(request, response);
    const calm = await start({ mode: 'open', price: 2, intercept: stall });
    const { page } = await browserFor(
      {
        [ONION]: calm.port,
        [onion('plain')]: closingLater(await listenOnLoopback((_, response) => response.end('hi')))
          .port,
        [onion('slow')]: (await start({ price: 1500, intercept: neverIssuing })).port,
        [onion('dear')]: (await start({ price: 40_000 })).port,
      },
      { colorScheme, prefs: { 'ui.systemUsesDarkTheme': Number(colorScheme === 'dark') } },
    );

    let popup;
    const shows = async (name, words) => {
      await popupSays(popup, words);
      expect(await unusableControls(popup)).toEqual([]);
      await popup.screenshot(test.info().outputPath(`${name}.png`));
    };
    const visit = async (url, open = clickToolbarButton) => {
      await closePopup(page);
      await page.goto(url);
      popup = await open(page);
    };

    await visit('about:blank');
    await shows('not-onion', /Not an onion site/);
    const paper = await popup.evaluate('content.getComputedStyle(document.body).backgroundColor');
    expect(Number(paper.match(/\d+/)[0]) > 128).toBe(colorScheme === 'light');
    await visit(`http://${onion('plain')}/`);
    await shows('no-gate', /No gate seen here/);

    await visit(ORIGIN);
    await shows('offer', /This site offers tokens/);
    await popup.click('#allow');
    await shows('stocking', /Earning tokens for later/);
    stalling = false;
    for (const release of stalled) release();
    await shows(
      'calm',
      /All is calm[\s\S]*No pass\s+8 tokens from work\s+They expire in \d+ hours[\s\S]*are lost when/,
    );
    expect(await popup.text()).not.toMatch(/key|directory|relay/i);
    await popup.click('#advanced > summary');
    await shows('advanced', /Key check \(optional\)[\s\S]*Look up an onion address/);
    await popup.click('#keep');
    calm.gate.policy.mode = 'siege';
    await visit(`${ORIGIN}/letters`);
    await shows(
      'inside',
      /You are in[\s\S]*A pass\s+Expires in (9|10) minutes[\s\S]*7 tokens[\s\S]*outlast a restart/,
    );
    await popup.click('#forget');
    await shows('inside-offer', /You are in, without Postern[\s\S]*A pass/);
    // Nothing on this page shows a gate, and the tab has not seen one before.
    await visit('about:blank');
    await visit(ORIGIN);
    await popupSays(popup, /You are in, without Postern/);
    calm.gate.passes.open = () => new Refusal('pass-used-up');
    await page.goto(`${ORIGIN}/letters?again`);
    await popupSays(popup, /You need a pass/);
    await expect
      .poll(() => popup.evaluate(`browser.storage.session.get('passes')`))
      .toEqual({ passes: [] });

    await visit(`http://${onion('slow')}/`, allowByClick);
    await popupSays(popup, /Solving the puzzle[\s\S]*About .* left/);
    await expect.poll(async () => (await toolbarButton(page)).badge).toMatch(/^[1-9]\d?$/);
    await shows('entering', /Solving the puzzle/);
    await popup.click('#cancel');
    await shows('stopped', /Stopped on this site[\s\S]*You cancelled/);
    await pageSays(page, 'This site is very busy');
    await expect.poll(async () => (await toolbarButton(page)).badge).toBe('!');
    await popup.click('#forget');
    await shows('refused-offer', /This site asks for a token/);

    await visit(`http://${onion('dear')}/`, allowByClick);
    await shows('asking', /Keep working\?[\s\S]*would take about/);

    await closePopup(page);
    popup = await openOptions(page, { inFront: true });
    await shows('options', /Time cap/);
    expect(await popup.text()).not.toMatch(/\bring|enclave/i);
    await popup.click('#advanced > summary');
    await shows('options-advanced', /A ring is[\s\S]*Relays pass[\s\S]*An enclave is/);
  });
}

test('the options apply at once, a bad time cap is refused, and no site sees the language', async () => {
  const site = closingLater(await startGuardedSite({ price: 2 }));
  const hosts = [ONION, onion('other'), onion('third')];
  const { page } = await browserFor(Object.fromEntries(hosts.map((host) => [host, site.port])));
  const options = await openOptions(page);
  const enterCap = (value) =>
    options.evaluate(`Object.assign(document.querySelector('#cap'), { value: '${value}' })
      .dispatchEvent(new content.Event('change'))`);
  const saved = async () => (await options.evaluate('browser.storage.local.get()')).settings;

  await enterCap(0);
  await popupSays(options, /must be a whole number from 1 to 3600/);
  await enterCap(90);
  await options.click('#all-sites');
  await expect.poll(saved).toEqual({
    allSites: true,
    capSeconds: 90,
    directories: [],
    periodMinutes: 1440,
    via: '',
    allowTcb: [],
    attestationRoot: '',
  });

  await page.goto(ORIGIN);
  await arrival(page);
  expect(site.atSite[0].url).toBe('/');

  const languagesSent = () => new Set(site.atGate.map(({ headers }) => headers['accept-language']));
  const popup = await clickToolbarButton(page);
  await popupSays(popup, /8 tokens/);
  const [before, settings, issuances] = [languagesSent(), await saved(), site.issuances()];
  await popup.evaluate(`Object.assign(document.querySelector('#language'), { value: 'fa' })
    .dispatchEvent(new content.Event('change'))`);
  await popupSays(popup, /وارد شده‌اید[\s\S]*۸ توکن/);
  await popupSays(options, /سقف زمانی/);
  expect(await popup.evaluate('[document.documentElement.lang, document.dir]')).toEqual([
    'fa',
    'rtl',
  ]);
  expect(await saved()).toEqual({ ...settings, language: 'fa' });

  // It earns tokens again, with requests of its own.
  await closePopup(page);
  await page.goto(`http://${onion('other')}/`);
  await arrival(page);
  expect(site.issuances()).toBeGreaterThan(issuances);
  expect(languagesSent()).toEqual(before);

  await options.click('#all-sites');
  await expect.poll(async () => (await saved()).allSites).toBe(false);
  await page.goto(`http://${onion('third')}/`);
  await page.bringToFront();
  const title = async () => (await toolbarButton(page)).title;
  await expect.poll(title).toMatch(/توکن می‌خواهد/);
  await options.click('#forget-all');
  await expect.poll(title).toMatch(/asks for a token/);
});

test('it says so when it may not run in private windows', async () => {
  const prefs = { 'browser.privatebrowsing.autostart': false };
  const { page } = await browserFor({}, { inPrivateWindows: false, prefs });
  const popup = await clickToolbarButton(page);
  await popupSays(popup, /may not run in private windows/);
  await popup.screenshot(test.info().outputPath('not-private.png'));
});
