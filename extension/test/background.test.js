// The whole background page, on a browser that has only what Firefox for Android has.

import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { coalesce } from '#extension/timers.js';
import { startGate } from '../../sdk-ts/test/support/gate.js';

const ONION = `${'a'.repeat(55)}d.onion`;
const ORIGIN = `http://${ONION}`;
const TAB = 1;
const MAIN = new URL('../../dist/extension/background/main.js', import.meta.url);
const { fetch } = globalThis;
let starts = 0;

/** Resolves once all that was waiting to be saved has been. */
const saved = () => new Promise((resolve) => coalesce('test', resolve));

function event(refusesFilter = false) {
  const listeners = [];
  return {
    addListener(listener, filter) {
      if (refusesFilter && filter) throw new Error('Incorrect argument types');
      listeners.push(listener);
    },
    fire: (...args) => Promise.all(listeners.map((listener) => listener(...args))),
  };
}

const events = (...names) => Object.fromEntries(names.map((name) => [name, event()]));

const area = (items) => ({
  onChanged: event(),
  get: async () => structuredClone(items),
  set: async (changes) => void Object.assign(items, structuredClone(changes)),
  remove: async (key) => void delete items[key],
});

/** One of the extension's own files, at a URL that Node can fetch. */
const packed = (path) =>
  `data:;base64,${readFileSync(new URL(`../../dist/xpi/${path}`, import.meta.url), 'base64')}`;

/** As MDN's compatibility data has it: no `commands`, no `windows`, and no filter for tab updates. */
async function startBackground(session = {}) {
  const nothing = async () => {};
  const browser = {
    action: {
      ...events('onClicked'),
      setBadgeText: nothing,
      setBadgeBackgroundColor: nothing,
      setTitle: nothing,
      setPopup: nothing,
    },
    i18n: { getUILanguage: () => 'en' },
    permissions: { contains: async () => true },
    runtime: {
      ...events('onMessage', 'onInstalled'),
      getURL: (path) => (path.endsWith('.json') ? packed(path) : `moz-extension://id/${path}`),
      getPlatformInfo: nothing,
    },
    storage: { local: area({ settings: { allSites: true } }), session: area(session) },
    tabs: { ...events('onRemoved'), onUpdated: event(true) },
    webRequest: events(
      ...['onBeforeRequest', 'onBeforeSendHeaders', 'onSendHeaders', 'onHeadersReceived'],
      ...['onResponseStarted', 'onBeforeRedirect', 'onCompleted', 'onErrorOccurred'],
    ),
  };
  vi.stubGlobal('browser', browser);
  onTestFinished(saved);
  await import(`${MAIN}?start=${starts++}`);
  return browser;
}

/** Leads the extension's own requests to a gate, and resolves to that gate's refusal. */
async function besiege() {
  const gate = await startGate({ challenge: { issuer: ONION } });
  onTestFinished(gate.close);
  vi.stubGlobal('fetch', (url, init) => fetch(`${url}`.replace(ORIGIN, gate.origin), init));
  const { status, headers } = await fetch(gate.origin);
  return { statusCode: status, responseHeaders: listOf(Object.fromEntries(headers)) };
}

const listOf = (headers) => Object.entries(headers).map(([name, value]) => ({ name, value }));
const PAGE = { requestId: '1', tabId: TAB, type: 'main_frame', method: 'GET', url: `${ORIGIN}/` };

/** One hop, from which another add-on may take `withheld`. Resolves to the headers that go out. */
async function send({ webRequest }, request, headers, withheld = []) {
  const given = listOf(headers);
  const [decision] = await webRequest.onBeforeSendHeaders.fire({
    ...request,
    requestHeaders: given,
  });
  const sent = (decision.requestHeaders ?? given).filter(({ name }) => !withheld.includes(name));
  await webRequest.onSendHeaders.fire({ ...request, requestHeaders: sent });
  return Object.fromEntries(sent.map(({ name, value }) => [name.toLowerCase(), value]));
}

async function isRetried({ webRequest }, request, refusal) {
  const decisions = await webRequest.onHeadersReceived.fire({ ...request, ...refusal });
  return decisions.some(({ redirectUrl }) => redirectUrl === request.url);
}

const tell = async ({ runtime }, message) => (await runtime.onMessage.fire(message))[0];
const LOGIN = { Cookie: 'login=1', Authorization: 'Basic eDp5' };
const TOKEN_ONLY = { authorization: expect.stringMatching(/^PrivateToken/) };

test('it starts, and follows a tab', async () => {
  const browser = await startBackground();
  await browser.tabs.onUpdated.fire(TAB, { status: 'complete' }, { url: ORIGIN });
  expect(await tell(browser, { kind: 'view', tabId: TAB })).toMatchObject({ site: ONION });
});

test('a request inside a foreign frame is left alone, though its response names no frames', async () => {
  const [browser, refusal] = [await startBackground(), await besiege()];
  const image = { ...PAGE, type: 'image', originUrl: ORIGIN, documentUrl: ORIGIN };
  await send(browser, { ...image, frameAncestors: [{ url: 'https://example.org/' }] }, {});
  expect(await isRetried(browser, image, refusal)).toBe(false);
});

test.each(['sub_frame', 'xmlhttprequest', 'main_frame'])(
  'the retry of a POST of type %s gains no cookie and no login',
  async (type) => {
    const [browser, refusal] = [await startBackground(), await besiege()];
    const request = { ...PAGE, type, method: 'POST', originUrl: ORIGIN, documentUrl: ORIGIN };
    await send(browser, request, { Cookie: 'theme=dark' });
    expect(await isRetried(browser, request, refusal)).toBe(true);
    const sent = await send(browser, request, { ...LOGIN, Cookie: 'theme=light; login=1' });
    expect(sent).toEqual({ ...TOKEN_ONLY, cookie: 'theme=light' });
  },
);

test.each([
  ['was withheld stays out', ['Cookie', 'Authorization'], TOKEN_ONLY],
  ['was sent goes again', [], expect.objectContaining({ cookie: 'login=1' })],
])('after a sleep between request and refusal, what %s', async (_, withheld, expected) => {
  const [session, refusal] = [{}, await besiege()];
  await send(await startBackground(session), PAGE, LOGIN, withheld);
  await saved();

  const woken = await startBackground(session);
  expect(await isRetried(woken, PAGE, refusal)).toBe(true);
  expect(await send(woken, PAGE, LOGIN)).toEqual(expected);
});

test('a login stays out when the site is forgotten just before the retry', async () => {
  const [browser, refusal] = [await startBackground(), await besiege()];
  await send(browser, PAGE, LOGIN, ['Cookie', 'Authorization']);
  expect(await isRetried(browser, PAGE, refusal)).toBe(true);
  await tell(browser, { kind: 'forget', tabId: TAB, site: ONION });
  expect(await send(browser, PAGE, LOGIN)).toEqual({});
});

test('a request that it did not see leave is not sent again', async () => {
  expect(await isRetried(await startBackground(), PAGE, await besiege())).toBe(false);
});
