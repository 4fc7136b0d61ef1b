// One browser for a whole spec, and as many onion sites behind test gates as they need.

import { randomInt } from 'node:crypto';
import { expect, test } from '@playwright/test';
import {
  clickToolbarButton,
  closePopup,
  launchWithExtension,
  openOptions,
} from '../../dist/e2e/support/extension.js';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { BRIEF_ACTIVATION } from '../../dist/e2e/support/foreign-site.js';
import { startGate } from '../../sdk-ts/test/support/gate.js';
import { closingLater, NO_FAVICON, pageHasLoaded } from './fixtures.js';

export const BROWSER = {
  level: 'safer',
  prefs: {
    // So that a server on loopback can play a site that is no onion.
    'network.proxy.allow_hijacking_localhost': false,
    'dom.security.https_only_mode': false,
    'dom.security.https_only_mode_pbm': false,
    ...NO_FAVICON,
    ...BRIEF_ACTIVATION,
  },
};

/** By onion address. */
export const ports = {};

export const html = (body, headers = {}) => ({
  headers: { 'content-type': 'text/html', 'cache-control': 'no-store', ...headers },
  body: `<!doctype html><meta charset="utf-8">${body}`,
});

export const redirect = (status, location) => ({ status, headers: { location } });

/** Every request needs a token, and the gate says why as a real one would. */
export const singleUsePasses = () => ({
  passRequests: 1,
  tamper: {
    site: (reply) =>
      reply.status === 401
        ? { ...reply, headers: { ...reply.headers, 'postern-refusal': 'pass-used-up' } }
        : reply,
  },
});

export const shows = (document, words) =>
  expect.poll(() => document.text(), { intervals: [50] }).toMatch(words);

/**
 * Call it at the top of a spec. Once tests run, the result has `page`, `onion` and `options`, the
 * extension's options in a tab behind. Each test starts with everything forgotten.
 */
export function useBrowser() {
  const shared = {};
  test.beforeAll(async () => {
    shared.onion = await startFakeOnion(ports);
    const { socksPort } = shared.onion;
    Object.assign(shared, await launchWithExtension({ ...BROWSER, socksPort }));
    shared.options = await openOptions(shared.page);
  });
  test.beforeEach(async () => {
    await pageHasLoaded(shared.page);
    await shared.page.goto('about:blank');
    const forget = "document.querySelector('#forget-all').click()";
    await useOptions(shared, forget, /Everything has been forgotten/);
  });
  test.afterAll(async () => {
    await shared.close?.();
    await shared.onion?.close();
  });
  return shared;
}

/** A test gate on loopback. `pages` maps a URL to a reply, or to a function that makes one. */
export async function plainSite(options = {}) {
  const pages = {};
  const site = (request) => {
    const reply = pages[request.url] ?? html(`welcome to ${request.url}`);
    return typeof reply === 'function' ? reply(request) : reply;
  };
  const gate = closingLater(await startGate({ offersWhenOpen: true, site, ...options }));
  return {
    ...gate,
    pages,
    hits: (url) => gate.log.filter((request) => request.url === url),
    /** What only the extension asks for. */
    dealings: () => gate.log.filter(({ route }) => route !== 'site'),
  };
}

/** The same, at an onion address that the browser has never seen. */
export async function onionSite(options) {
  const site = await plainSite(options);
  const host = addressFor(site);
  return { ...site, host, origin: `http://${host}` };
}

export function addressFor({ port }) {
  const letters = Array.from({ length: 55 }, () => 97 + randomInt(26));
  const host = `${String.fromCharCode(...letters)}d.onion`;
  ports[host] = port;
  return host;
}

/** An allowed site with eight tokens in its wallet, under siege unless `options` say otherwise. */
export async function stockedSite(page, options = {}) {
  const site = await onionSite({ mode: 'open' });
  await page.goto(site.origin);
  const popup = await clickToolbarButton(page);
  // With "all onion sites" on, the popup does not ask.
  await shows(popup, /Allow this site|Forget this site/);
  if ((await popup.text()).includes('Allow this site')) await popup.click('#allow');
  await shows(popup, /All is calm[\s\S]*8 tokens/);
  await closePopup(page);
  Object.assign(site.options, { mode: 'siege' }, options);
  return site;
}

export function setOptions(browser, { allSites, capSeconds = 60 }) {
  const change = `document.querySelector('#all-sites').checked = ${allSites},
    document.querySelector('#cap').value = ${capSeconds},
    document.querySelector('#cap').dispatchEvent(new content.Event('change'))`;
  return useOptions(browser, change, /Saved/);
}

async function useOptions({ options }, action, outcome) {
  await options.evaluate(`document.querySelector('#outcome').textContent = '', ${action}`);
  await shows(options, outcome);
}
