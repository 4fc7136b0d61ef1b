// Where the SDK's tokens go in a page, whose browser follows redirects and keeps the cookies.

import { fileURLToPath } from 'node:url';
import { expect, test } from '@playwright/test';
import { launchChromium } from '../dist/e2e/support/chromium.js';
import { skipWithout } from '../dist/e2e/support/programs.js';
import { serveFolder } from '../dist/e2e/support/servers.js';
import { startGate } from '../sdk-ts/test/support/gate.js';

skipWithout(test, 'chromium');

const serveSdk = serveFolder(
  fileURLToPath(new URL('../dist/browser', import.meta.url)),
  `<script type="module">
    import { Postern } from '/sdk/postern.js';
    const postern = new Postern({ origin: location.origin });
    globalThis.get = (path, init) =>
      postern.fetch(path, init).then((response) => response.text(), ({ code }) => code);
  </script>`,
);

const LOGIN = { headers: { authorization: 'Bearer mine' } };
const opened = [];
let browser;

test.beforeAll(async () => {
  browser = await launchChromium();
});
test.afterAll(() => browser?.close());
test.afterEach(() => {
  for (const gate of opened.splice(0)) gate.close();
});

/** Only /api is behind the gate. `/api/here` and `/api/away` redirect, to this origin and another. */
async function openPage(options) {
  const headers = { 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' };
  const elsewhere = await startGate({ mode: 'open', site: () => ({ headers, body: 'elsewhere' }) });
  const targets = { '/api/here': '/api', '/api/away': elsewhere.origin };
  const site = ({ url }) =>
    url in targets ? { status: 307, headers: { location: targets[url] } } : { body: 'welcome' };
  const gate = await startGate({ site, ...options });
  opened.push(gate, elsewhere);

  const { context, page } = browser;
  const get = (path, init) => page.evaluate(([path, init]) => get(path, init), [path, init]);
  const { tamper } = gate.options;
  const guarded = tamper.site;
  const file = ({ url }) => ({ raw: (response) => serveSdk({ url }, response) });
  tamper.site = (reply, request) =>
    request.url.startsWith('/api') ? guarded?.(reply, request) : file(request);
  await context.clearCookies();
  await page.goto(gate.origin);
  return { gate, elsewhere, get };
}

test('no token, and no Postern-Token header, follows a redirect to another origin', async () => {
  const { gate, elsewhere, get } = await openPage();
  for (const init of [{}, LOGIN]) {
    for (const [path, text] of [
      ['/api/away', 'elsewhere'],
      ['/api/here', 'welcome'],
    ]) {
      await browser.context.clearCookies();
      expect([await get(path, init), await get(path, init)]).toEqual([text, text]);
    }
  }
  // With no cookies a pass is of no use, so the token has to go on the request itself.
  const withoutCookies = { ...LOGIN, credentials: 'omit' };
  expect(await get('/api/plain', withoutCookies)).toBe('welcome');
  expect(await get('/api/away', withoutCookies)).toBe('network');

  expect(gate.batches).toHaveLength(6);
  expect(JSON.stringify(elsewhere.log)).not.toMatch(/postern-token|PrivateToken/i);
});

test('a dead pass is removed before the next token is sent', async () => {
  const isDead = ({ status }, { headers }) => status === 401 && /postern=/.test(headers.cookie);
  const adding = (more) => (reply, request) =>
    isDead(reply, request) ? { ...reply, headers: { ...reply.headers, ...more } } : reply;
  const tamper = {
    site: adding({ 'postern-refusal': 'pass-used-up' }),
    pass: adding({ 'set-cookie': 'postern=; Max-Age=0; Path=/' }),
  };
  const { gate, get } = await openPage({ passRequests: 2, tamper });
  for (const init of [{}, {}, {}, {}, LOGIN]) expect(await get('/api', init)).toBe('welcome');
  const purchases = gate.log.filter(({ token }) => token);
  expect(purchases.map(({ headers }) => headers.cookie)).toEqual(Array(3).fill(undefined));
});

test('an insecure page, which the gate takes for a program, still pays', async () => {
  const site = (reply) => (reply.status === 401 ? { ...reply, status: 503 } : reply);
  const { get } = await openPage({ tamper: { site } });
  await browser.page.evaluate(() =>
    Object.defineProperty(globalThis, 'isSecureContext', { value: false }),
  );
  expect(await get('/api')).toBe('welcome');
});

test.describe('at a gate that queues whatever does not say that it can answer', () => {
  const POST = { method: 'POST', body: 'text' };
  const queueing = (reply, { headers, token }) =>
    reply.status === 401 && !token && !headers['postern-token']
      ? { headers: reply.headers, body: 'queued' }
      : undefined;
  const open = () => openPage({ need: 1, tamper: { site: queueing } });

  for (const init of [{}, { ...POST, mode: 'same-origin' }, { ...POST, redirect: 'error' }]) {
    test(`${JSON.stringify(init)} never queues`, async () => {
      const { get } = await open();
      expect(await get('/api', init)).toBe('welcome');
    });
  }

  test('a POST that may be redirected elsewhere queues once, and the next pays first', async () => {
    const { gate, get } = await open();
    expect([await get('/api', POST), await get('/api', POST)]).toEqual(['queued', 'welcome']);
    expect(gate.log.filter(({ url }) => url === '/api')).toHaveLength(2);
  });
});
