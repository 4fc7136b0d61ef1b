// What survives a restart, and what reaches the disk. Judged from the profile's folder.

import { cp, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from '@playwright/test';
import {
  clickToolbarButton,
  closePopup,
  openOptions,
  toolbarButton,
} from '../../dist/e2e/support/extension.js';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { ONION } from '../../dist/e2e/support/servers.js';
import { WAIT_ROUTE } from '../../dist/service-node/gate/waiting/names.js';
import {
  arrival,
  browserFor,
  closingLater,
  ORIGIN,
  popupSays,
  stockUp,
  useExtension,
  withTokens,
} from './fixtures.js';

useExtension();

const OTHER = ONION.replace('postern', 'another');

/** Ends the browser, and returns a copy of the profile as it was left. */
async function quit({ context, profile }, name) {
  const copy = test.info().outputPath(name);
  await context.close();
  await cp(profile, copy, { recursive: true, filter: (path) => !/\/(\.parent)?lock$/.test(path) });
  return copy;
}

/** The files that hold `words`: plain, as UTF-16, or shifted by one as IndexedDB keeps its keys. */
async function filesHolding(folder, words) {
  const forms = [
    Buffer.from(words),
    Buffer.from(words, 'utf16le'),
    Buffer.from(words).map((byte) => byte + 1),
  ];
  const found = [];
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    // The add-on's own code, and Firefox's compiled copy of it, hold every constant.
    if (!entry.isFile() || /\/(extensions|startupCache)$/.test(entry.parentPath)) continue;
    const bytes = await readFile(join(entry.parentPath, entry.name));
    if (forms.some((form) => bytes.includes(form))) found.push(entry.name);
  }
  return found;
}

const storedKeys = async (options) =>
  Object.keys(await options.evaluate('browser.storage.local.get()')).sort();

test('a restart empties the wallet, except for a site marked to keep', async () => {
  const kept = closingLater(await startGuardedSite({ mode: 'open', price: 4 }));
  const other = closingLater(await startGuardedSite({ mode: 'open', price: 4 }));
  const sites = { [ONION]: kept.port, [OTHER]: other.port };

  const first = await browserFor(sites);
  await stockUp(first.page, `http://${OTHER}`);
  await stockUp(first.page);
  const options = await openOptions(first.page);
  expect(await storedKeys(options)).toEqual([]);

  const popup = await clickToolbarButton(first.page);
  await popup.click('#keep');
  await popupSays(popup, /outlast a restart/);
  await closePopup(first.page);
  kept.gate.policy.mode = other.gate.policy.mode = 'siege';
  await first.page.goto(`${ORIGIN}/letters`);
  await arrival(first.page);
  expect(await storedKeys(options)).toEqual([expect.stringMatching(/^kept:/), 'salt']);

  const stored = JSON.stringify(await options.evaluate('browser.storage.local.get()'));
  const profile = await quit(first, 'profile');
  expect(await filesHolding(profile, 'kept:')).not.toEqual([]);
  const [spent] = withTokens(kept.atGate);
  // A token's key id is the same for the whole wallet, and would name the site.
  const keyId = /token="(.*)"/.exec(spent.headers.authorization)[1].slice(88, 128);
  for (const trace of [ONION.slice(0, 20), OTHER.slice(0, 20), keyId]) {
    expect(await filesHolding(profile, trace), trace).toEqual([]);
    // Firefox may compress what it stores.
    expect(stored).not.toContain(trace);
  }

  kept.atGate.length = other.atGate.length = 0;
  const { page } = await browserFor(sites, { earlierProfile: profile });
  await page.goto(`${ORIGIN}/upload`);
  await arrival(page);
  expect(kept.issuances()).toBe(0);
  expect(withTokens(kept.atGate)).toHaveLength(1);
  await popupSays(await clickToolbarButton(page), /6 tokens/);
  await closePopup(page);

  await page.goto(`http://${OTHER}/`);
  await expect.poll(async () => (await toolbarButton(page)).badge).toBe('?');
  // The page waits and refreshes by itself. The extension adds no request and no token.
  const [{ url: asked }] = other.atGate;
  expect(other.atGate.filter(({ url }) => url !== asked && !url.startsWith(WAIT_ROUTE))).toEqual(
    [],
  );
  expect(withTokens(other.atGate)).toEqual([]);
});

test('forgetting a site, or everything, takes it off the disk and withdraws consent', async () => {
  const site = closingLater(await startGuardedSite({ mode: 'open', price: 4 }));
  const { page } = await browserFor({ [ONION]: site.port });
  const options = await openOptions(page);
  const keep = async () => {
    await stockUp(page);
    const popup = await clickToolbarButton(page);
    await popup.click('#keep');
    await expect.poll(() => storedKeys(options)).toHaveLength(2);
    return popup;
  };

  const popup = await keep();
  await popup.click('#keep');
  await expect.poll(() => storedKeys(options)).toEqual(['salt']);
  await popup.click('#keep');
  await expect.poll(() => storedKeys(options)).toHaveLength(2);
  await popup.click('#forget');
  await popupSays(popup, /This site offers tokens/);
  expect(await storedKeys(options)).toEqual(['salt']);
  await closePopup(page);

  await keep();
  await closePopup(page);
  await options.click('#forget-all');
  await popupSays(options, /Everything has been forgotten/);
  expect(await storedKeys(options)).toEqual([]);

  site.gate.policy.mode = 'siege';
  await page.goto(`${ORIGIN}/letters`);
  await expect.poll(async () => (await toolbarButton(page)).badge).toBe('?');
  expect(withTokens(site.atGate)).toEqual([]);
});
