// Real descriptors, from tor to a directory that is an onion service, and on to the command and the
// extension at Safest. Screenshots land in test-results/.

import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect, test } from '@playwright/test';
import { lookup } from '#sdk/lookup/index.js';
import { DIRECTORY_ROUTES } from '#sdk/wire/directory.js';
import { ROUTES } from '#sdk/wire/names.js';
import { sampleDescriptor, sampleIdentity } from '#service/demo/sample-descriptors.js';
import { fetchDescriptor } from '#service/tor/fetch-descriptor.js';
import { runPostern } from '../../dist/e2e/support/command.js';
import {
  allowByClick,
  clickToolbarButton,
  closePopup,
  launchWithExtension,
  lookupPage,
  openOptions,
  toolbarButton,
  unusableControls,
} from '../../dist/e2e/support/extension.js';
import { inBrowserUi } from '../../dist/e2e/support/firefox-ui.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { arrival, withTokens } from '../extension/fixtures.js';
import { shows } from '../extension/test-gates.js';
import { startFixtures } from './fixtures.js';

skipWithout(test, 'tor', 'firefox-esr');
test.describe.configure({ mode: 'serial' });

const undo = [];
let fixtures;
let page;
let options;
let form;

test.beforeAll(async () => {
  fixtures = await startFixtures((step) => undo.unshift(step));
  const browser = await launchWithExtension({
    level: 'safest',
    socksPort: fixtures.network.socksPort,
  });
  undo.unshift(browser.close);
  page = browser.page;
});

test.afterAll(async () => {
  for (const step of undo) await step();
});

const atDirectory = (address) => lookup(address, { directories: [fixtures.origins.directory] });
const eventually = (read) => expect.poll(read, { intervals: [500] });
const queries = () =>
  fixtures.directory.atSite.filter(({ url }) => url.startsWith(DIRECTORY_ROUTES.query));

const fill = (document, selector, value) =>
  document.evaluate(
    `void (document.querySelector('${selector}').value = ${JSON.stringify(value)})`,
  );

async function unfolded(document) {
  await document.evaluate(`document.querySelector('#advanced').open = true`);
  return document;
}

async function chooseDirectories(lines, outcome = /Saved/) {
  await fill(options, '#directories', lines.join('\n'));
  await options.evaluate(`document.querySelector('#outcome').textContent = '',
    document.querySelector('#save-directories').click()`);
  await shows(options, outcome);
}

async function lookUpInPage(address, outcome, clientKey = '') {
  await fill(form, '#address', address);
  await fill(form, '#client-key', clientKey);
  await form.evaluate(`document.querySelector('#look-up').click()`);
  await eventually(() => form.evaluate(`document.querySelector('#work').hidden`)).toBe(true);
  expect(await form.text()).toMatch(outcome);
}

async function picture(document, name) {
  expect(await unusableControls(document)).toEqual([]);
  await document.screenshot(test.info().outputPath(`${name}.png`));
}

async function useDarkScheme(isDark) {
  await inBrowserUi(page, `Services.prefs.setIntPref('ui.systemUsesDarkTheme', ${Number(isDark)})`);
  const paper = () => form.evaluate('content.getComputedStyle(document.body).backgroundColor');
  await eventually(async () => Number((await paper()).match(/\d+/)[0]) < 128).toBe(isDark);
}

test('mistakes in an address or a directory are named, and nothing is sent', async () => {
  await (await unfolded(await clickToolbarButton(page))).click('#open-lookup');
  form = await unfolded(await lookupPage(page));
  const { site, directory } = fixtures.onions;
  const typo = site.replace(/^./, (first) => (first === 'a' ? 'b' : 'a'));
  await lookUpInPage('http://abcdefghijklmnop.onion/', /v2 onion address/);
  await lookUpInPage(typo, /has a typo/);
  await lookUpInPage(site, /not a client key/, 'descriptor:x25519:short');
  await lookUpInPage(site, /chosen no directory[\s\S]*no directory to ask/);
  await picture(form, 'lookup-error');

  options = await unfolded(await openOptions(page));
  const strangers = Array.from({ length: 5 }, () => sampleIdentity().address);
  await chooseDirectories([directory, '', typo], /not changed. Line 3 has a mistake. .*typo/);
  await chooseDirectories(['example.org'], /must be at an onion address/);
  await chooseDirectories(strangers, /at most 4/);
  expect((await options.evaluate('browser.storage.local.get()')).settings.directories).toEqual([]);
  expect(fixtures.directory.atGate.filter(({ url }) => url.startsWith('/pir/'))).toEqual([]);

  await chooseDirectories([` ${directory.toUpperCase()} `]);
  await eventually(() => form.text()).not.toMatch(/chosen no directory/);
  await picture(options, 'options');
});

for (const [name, how, details] of [
  ['site', 'that its gate published', /None asked for[\s\S]*Class work, type 5/],
  [
    'mirrored',
    'that was mirrored',
    /suggested effort of 0[\s\S]*No directory that answered has any/,
  ],
]) {
  test(`the command and the extension get the very descriptor ${how}`, async () => {
    const address = fixtures.onions[name];
    await eventually(async () => {
      const { published, tokenKeys } = await atDirectory(address);
      return published && (name === 'mirrored' || tokenKeys !== null);
    }).toBe(true);

    const flags = ['--raw', '--socks', fixtures.socks, '--directory', fixtures.onions.directory];
    const [{ stdout }] = await Promise.all([
      runPostern('lookup', address, ...flags),
      lookUpInPage(` HTTP://www.${address.toUpperCase()}:80/a?b `, /Published/),
    ]);
    const inPage = await form.evaluate(`document.querySelector('#descriptor').value`);
    for (const text of [stdout, inPage]) expect([...fixtures.published]).toContain(text);

    const shown = await form.text();
    expect(shown).toContain(address);
    expect(shown).toMatch(new RegExp(`Revision\\s+${/revision-counter (\d+)/.exec(inPage)[1]}\\b`));
    expect(shown).toMatch(/127\.0\.0\.1:\d+\s+[0-9A-F]{40}/);
    expect(shown).toMatch(details);
    await picture(form, 'lookup-found');
  });
}

test('a locked descriptor opens with its client key, which is not stored', async () => {
  const { address, clientKey } = fixtures.locked;
  const file = join(fixtures.folder, 'locked');
  await writeFile(file, await fetchDescriptor(fixtures.network.client.control, address));
  await runPostern('publish', file, '--directory', fixtures.origins.directory);
  await eventually(async () => (await atDirectory(address)).published).toBe(true);

  await lookUpInPage(address, /descriptor is locked: /);
  await picture(form, 'lookup-locked');
  const line = `${address.replace('.onion', '')}:descriptor:x25519:${clientKey}`;
  await lookUpInPage(address, /127\.0\.0\.1:\d+/, line);
  for (const area of ['local', 'session']) {
    const stored = JSON.stringify(await form.evaluate(`browser.storage.${area}.get()`));
    for (const secret of [clientKey, address]) expect(stored).not.toContain(secret);
  }
});

test('the length of a period is an option', async () => {
  const choosePeriod = async (minutes) => {
    await fill(options, '#period', minutes);
    await chooseDirectories([fixtures.onions.directory]);
  };
  const { address, text } = sampleDescriptor({ periodMinutes: 720 });
  const file = join(fixtures.folder, 'short-period');
  await writeFile(file, text);
  await runPostern('publish', file, '--directory', fixtures.origins.directory);
  const settings = { directories: [fixtures.origins.directory], periodMinutes: 720 };
  await eventually(async () => (await lookup(address, settings)).published).toBe(true);

  await lookUpInPage(address, /Not published/);
  await choosePeriod('720');
  await lookUpInPage(address, /Published/);
  await choosePeriod('1440');
});

test('each directory has its outcome, and its words stay text', async () => {
  const markup = '<img src=x><b>closed</b>';
  fixtures.mirrored.answer = (_, response) =>
    response.writeHead(403, { 'content-type': 'text/plain' }).end(markup);
  await chooseDirectories([fixtures.onions.directory, fixtures.onions.mirrored]);
  await lookUpInPage(
    sampleIdentity().address,
    /Not published[\s\S]*Has no record[\s\S]*Failed: the directory refused/,
  );
  expect(await form.text()).toContain(markup);
  await useDarkScheme(true);
  await picture(form, 'lookup-absent-dark');
  await useDarkScheme(false);
  fixtures.mirrored.answer = undefined;
  await chooseDirectories([fixtures.onions.directory]);
});

test('a site without commitments is unchecked, and still gives tokens', async () => {
  const before = queries().length;
  await page.goto(`http://${fixtures.onions.mirrored}/`);
  const popup = await unfolded(await clickToolbarButton(page));
  await shows(popup, /This site offers tokens/);
  expect(queries()).toHaveLength(before);

  await popup.click('#allow');
  await shows(popup, /All is calm[\s\S]*8 tokens[\s\S]*Keys unchecked/);
  expect(queries().length).toBeGreaterThan(before);
  await picture(popup, 'popup-unchecked');
  await closePopup(page);
});

test('a site that published its keys is confirmed', async () => {
  await page.goto(`http://${fixtures.onions.site}/`);
  const popup = await unfolded(await allowByClick(page));
  await arrival(page);
  await shows(popup, /You are in[\s\S]*8 tokens[\s\S]*Keys confirmed/);
  await picture(popup, 'popup-confirmed');
  await closePopup(page);
  expect(Object.keys(await options.evaluate('browser.storage.local.get()'))).toEqual(['settings']);
});

test('a gate that gives this visitor a key of its own is caught', async () => {
  const { site } = fixtures;
  const isCaught = async (popup) => {
    await shows(popup, /Stopped on this site[\s\S]*attempt to mark you[\s\S]*Keys contradicted/);
    await eventually(async () => (await toolbarButton(page)).badge).toBe('!');
    expect([site.issuances(), withTokens(site.atGate)]).toEqual([0, []]);
  };
  const challengeAt = async (origin, headers) => {
    const [response] = await once(get(origin + ROUTES.pass, { headers }), 'response');
    return response.resume().headers['www-authenticate'];
  };
  const tryAgain = async (popup) => {
    const pages = () => site.atGate.filter(({ url }) => url === '/letters').length;
    const before = pages();
    await popup.click('#retry');
    await eventually(pages).toBeGreaterThan(before);
  };

  // The honest keys are named too, so the wallet holds tokens that would do.
  const headers = { host: fixtures.onions.site };
  const honest = await challengeAt(fixtures.origins.gate, headers);
  site.answer = site.gate.handle;
  const own = await challengeAt(`http://127.0.0.1:${site.port}`, headers);
  // Four in all, or the limit on keys at once would catch it first.
  const first = (count, header) => header.split(/, (?=PrivateToken)/).slice(0, count);
  const both = [...first(1, own), ...first(3, honest)].join(', ');
  site.answer = (_, response) =>
    response
      .writeHead(401, { 'www-authenticate': both, 'content-type': 'text/plain' })
      .end('Who goes there?');
  site.atGate.length = 0;
  await page.goto(`http://${fixtures.onions.site}/letters`);
  const popup = await unfolded(await clickToolbarButton(page));
  await isCaught(popup);
  await shows(popup, /8 tokens/);
  await picture(popup, 'popup-contradicted');

  const asked = queries().length;
  await tryAgain(popup);
  await isCaught(popup);
  expect(queries()).toHaveLength(asked);

  // With an empty wallet, and the key of its own only where tokens are issued.
  await popup.click('#forget');
  await shows(popup, /Allow and enter/);
  site.answer = (request, response) => {
    const isIssuing = [ROUTES.directory, ROUTES.work, ROUTES.issue].includes(request.url);
    delete request.headers.cookie;
    (isIssuing ? site.gate.handle : fixtures.toHonestGate)(request, response);
  };
  await popup.click('#allow');
  await isCaught(popup);
  expect(site.atGate.map(({ url }) => url)).toContain(ROUTES.directory);
});

test("the extension paid the directory's gate, and sent it no cookie or origin", () => {
  const fromFirefox = fixtures.directory.atGate.filter(({ headers }) =>
    /Firefox/.test(headers['user-agent']),
  );
  expect(fromFirefox.map(({ url }) => url)).toContain(ROUTES.issue);
  const names = new Set(fromFirefox.flatMap(({ headers }) => Object.keys(headers)));
  expect(['cookie', 'origin', 'referer'].filter((name) => names.has(name))).toEqual([]);
});
