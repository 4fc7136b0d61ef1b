/** Firefox with the built `.xpi`, worked through its real toolbar button and popup. */

import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import type { Page } from '@playwright/test';
import type { TestBrowser } from './browser.js';
import { type FirefoxOptions, launchFirefox } from './firefox.js';
import { inBrowserUi, stopNetworkEvents, UiDocument, until } from './firefox-ui.js';

// Relative to the built file, in dist/e2e/support.
const BUILD = new URL('../../xpi/', import.meta.url);
const manifest = JSON.parse(await readFile(new URL('manifest.json', BUILD), 'utf8'));
export const EXTENSION_ID: string = manifest.browser_specific_settings.gecko.id;

const BUTTON = `win.document.querySelector('.webextension-browser-action[data-extensionid="${EXTENSION_ID}"]')`;
const POPUP = `win.document.querySelector('browser.webextension-popup-browser')`;
const EXTENSION = `WebExtensionPolicy.getByID('${EXTENSION_ID}')?.extension`;

/** A document that is still opening may never answer, so it is asked again soon. */
const PROBE_MS = 500;

export interface ExtensionOptions extends FirefoxOptions {
  /** Default: true. */
  inPrivateWindows?: boolean;
}

/**
 * Installs the extension anew, unless there is an `earlierProfile`, which must have it. Playwright
 * sees no requests in this browser: read them at the server.
 */
export async function launchWithExtension(options: ExtensionOptions): Promise<TestBrowser> {
  const { inPrivateWindows = true, earlierProfile } = options;
  const browser = await launchFirefox({
    ...options,
    // The build is unsigned. This throwaway profile is the only place where that is let through.
    prefs: { 'xpinstall.signatures.required': false, ...options.prefs },
  });
  await stopNetworkEvents(browser.page);
  if (!earlierProfile) await install(browser.page, inPrivateWindows);
  // After a restart the background page stays asleep until its first event.
  const isReady = async (): Promise<boolean> => {
    const state = await backgroundState(browser.page);
    if (state !== 'stopped') return state === 'running';
    // With a short idle timeout, it may have run and gone to sleep before we looked.
    if (!earlierProfile) await inBrowserUi(browser.page, `void ${EXTENSION}.wakeupBackground?.()`);
    return earlierProfile !== undefined;
  };
  await until('the extension has started', isReady);
  return browser;
}

/** For good, as "Install Add-on From File" does. */
function install(page: Page, inPrivateWindows: boolean): Promise<void> {
  const permissions = inPrivateWindows ? ['internal:privateBrowsingAllowed'] : [];
  const path = fileURLToPath(new URL('postern.xpi', BUILD));
  return inBrowserUi(
    page,
    `const { ExtensionPermissions } = ChromeUtils.importESModule('resource://gre/modules/ExtensionPermissions.sys.mjs');
    await ExtensionPermissions.add('${EXTENSION_ID}', ${JSON.stringify({ permissions, origins: [] })});
    const file = await IOUtils.getFile(${JSON.stringify(path)});
    await (await win.AddonManager.getInstallForFile(file)).install();`,
  );
}

/** `running` or `stopped`, and briefly something in between. */
export function backgroundState(page: Page): Promise<string> {
  return inBrowserUi(page, `return ${EXTENSION}?.backgroundState`);
}

/** What the button shows in the window of `page`. */
export function toolbarButton(page: Page): Promise<{ badge: string; title: string }> {
  return inBrowserUi(
    page,
    `const button = ${BUTTON};
    return { badge: button.getAttribute('badge') ?? '', title: button.getAttribute('tooltiptext') };`,
  );
}

/** One click on the button. Resolves to the popup, once that shows the tab's state. */
export async function clickToolbarButton(page: Page): Promise<UiDocument> {
  await closePopup(page);
  await page.bringToFront();
  await inBrowserUi(page, `${BUTTON}.click()`);
  const popup = new UiDocument(page, POPUP);
  const rendered = 'document.querySelector("#explanation:not([hidden])") !== null';
  await until('the popup is open', () => popup.evaluate(rendered, PROBE_MS));
  return popup;
}

export async function closePopup(page: Page): Promise<void> {
  const close = `const panel = ${POPUP}?.closest('panel'); panel?.hidePopup(); return !panel;`;
  await until('the popup is closed', () => inBrowserUi(page, close));
}

/** Opens the options in a new tab of the window of `page`. */
export async function openOptions(page: Page, { inFront = false } = {}): Promise<UiDocument> {
  await inBrowserUi(
    page,
    `win.optionsTab = win.gBrowser.addTrustedTab(${EXTENSION}.getURL('options.html'), { inBackground: ${!inFront} })`,
  );
  const options = new UiDocument(page, 'win.optionsTab.linkedBrowser');
  await until('the options are open', () =>
    options.evaluate('document.querySelector("#cap")?.value', PROBE_MS),
  );
  return options;
}

/** The lookup page in the window of `page`, once something has opened it in the front tab. */
export async function lookupPage(page: Page): Promise<UiDocument> {
  const isReady = 'document.activeElement?.id === "address"';
  const front = new UiDocument(page, 'win.gBrowser.selectedBrowser');
  await until('the lookup page is open', () => front.evaluate(isReady, PROBE_MS));
  await inBrowserUi(page, 'win.lookupTab = win.gBrowser.selectedTab');
  return new UiDocument(page, 'win.lookupTab.linkedBrowser');
}

/** Visible controls that a keyboard cannot reach, or for which a screen reader has no name. */
export function unusableControls(document: UiDocument): Promise<string[] | undefined> {
  return document.evaluate(`[...document.querySelectorAll('button, input, textarea, progress')]
    .filter((control) => control.checkVisibility())
    .filter((control) => {
      const label = control.labels[0] ?? document.getElementById(control.getAttribute('aria-labelledby'));
      return !(label ?? control).innerText.trim() || (control.localName !== 'progress' && control.tabIndex < 0);
    })
    .map((control) => control.id)`);
}

/** Waits for the button to ask, and gives the one click that allows the site. */
export async function allowByClick(page: Page): Promise<UiDocument> {
  await until('the button asks', async () => (await toolbarButton(page)).badge === '?');
  return clickToolbarButton(page);
}
