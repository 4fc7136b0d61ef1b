// keep.js in a site's own page, which is open before the siege begins.

import { createServer } from 'node:http';
import { expect, test } from '@playwright/test';
import { skipWithout } from '../dist/e2e/support/programs.js';
import { closeAfterEach, inFirefox, isPayment } from './challenged-browser.js';

skipWithout(test, 'firefox-esr');

closeAfterEach();
// They spend most of their time waiting.
test.describe.configure({ mode: 'parallel' });

const TAG = '<script src="/.well-known/postern/keep.js" async></script>';
const PAGE = `<link rel="icon" href="data:,">
<script nonce="own">
  const [errors, ownFetch] = [[], fetch];
  for (const type of ['error', 'unhandledrejection']) addEventListener(type, () => errors.push(type));
</script>${TAG}${TAG}<base href="http://elsewhere.onion/"><textarea></textarea>`;
const LEAST = "default-src 'none'; connect-src 'self'; script-src 'self' 'nonce-own'";
const POLICIES = {
  '/secret-draft': `${LEAST} 'wasm-unsafe-eval'`,
  '/no-workers': `${LEAST} 'wasm-unsafe-eval'; worker-src 'none'`,
  '/no-wasm': LEAST,
};

const editor = () =>
  createServer(({ url }, response) => {
    if (!POLICIES[url]) return response.end('saved');
    const headers = { 'content-type': 'text/html', 'content-security-policy': POLICIES[url] };
    response.writeHead(200, headers).end(PAGE);
  });

async function openEditor(level, path, options) {
  const opened = await inFirefox({ level }, { site: editor(), mode: 'open', price: 2, ...options });
  const { page, origin, site } = opened;
  const own = () => site.atGate.filter(({ url }) => url.startsWith('/.well-known/'));
  const questions = () => own().filter(({ url }) => url.endsWith('?keep'));
  await page.goto(origin + path);
  await expect.poll(() => questions().length).toBe(1);

  const save = () =>
    page.evaluate("fetch(origin + '/save', { method: 'POST' }).then((it) => it.status)");
  return {
    ...opened,
    own,
    questions,
    save,
    payments: () => site.atGate.filter(isPayment),
    besiege() {
      site.gate.policy.mode = 'siege';
      return page.evaluate("dispatchEvent(new Event('focus'))");
    },
    /** The browser has it once it shows it. */
    untilPass: () =>
      expect.poll(() => questions().at(-1).headers.cookie ?? '').toMatch(/postern=\w/),
    async laneOfSave() {
      const { counts } = site.gate.policy.lanes;
      const before = structuredClone(counts);
      expect(await save()).toBe(200);
      return Object.keys(counts).find((it) => counts[it].admitted > before[it].admitted);
    },
    async expectNoTrace() {
      const traces = '[errors, fetch === ownFetch, document.querySelectorAll("*").length]';
      expect(await page.evaluate(traces)).toEqual([[], true, 9]);
      const name = new URL(page.url()).pathname.slice(1);
      const naming = own().filter((it) => JSON.stringify(it).includes(name));
      expect(naming.filter(({ url }) => !url.endsWith('/keep.js'))).toEqual([]);
    },
  };
}

test('it is idle on a calm day, and in a siege gets a pass, tops it up and renews it', async () => {
  const editing = await openEditor('standard', '/secret-draft', {
    passSeconds: 20,
    passRequests: 30,
  });
  const { page, site, own, questions, payments } = editing;
  expect(own().filter(({ url }) => !url.endsWith('/keep.js'))).toEqual(questions());
  expect(own().filter(({ headers }) => headers.cookie)).toEqual([]);

  // As a challenge page in another tab would.
  await page.evaluate(`new Promise((held) => navigator.locks.request('postern-pass', () =>
    new Promise((release) => held(void (document.onclick = release)))))`);
  await editing.besiege();
  await expect.poll(() => questions().length).toBeGreaterThanOrEqual(3);
  expect(own().filter(({ url }) => url.includes('/work'))).toEqual([]);
  await page.evaluate('document.body.click()');
  await editing.untilPass();
  const bought = cookieOf(editing);
  await expect.poll(() => editing.besiege().then(() => cookieOf(editing))).not.toBe(bought);
  expect([await editing.laneOfSave(), payments().length]).toEqual(['work', 1]);

  for (let saves = 0; saves < 19; saves++) await editing.save();
  await expect.poll(() => payments().length).toBe(2);
  expect(payments()[1].headers.cookie).toMatch(/postern=\w/);
  expect([await editing.laneOfSave(), site.gate.passes.size]).toEqual(['work', 1]);

  // A dead pass stays in the browser until the payment, which does not carry it.
  await expect.poll(() => balanceOf(editing).tokens).toBeGreaterThan(1);
  balanceOf(editing).tokens = 0;
  await editing.besiege();
  await expect.poll(() => payments().length).toBe(3);
  const [removal, payment] = own()
    .filter(({ url }) => url.includes('?for='))
    .slice(-2);
  expect([removal.method, removal.headers.cookie]).toEqual([
    'GET',
    expect.stringMatching(/postern=/),
  ]);
  expect(payment.headers.cookie).toBeUndefined();
  await editing.expectNoTrace();
});

function cookieOf({ questions }) {
  return /postern=([\w-]+)/.exec(questions().at(-1).headers.cookie)[1];
}

function balanceOf(editing) {
  const visit = { site: new URL(editing.origin).host };
  return editing.site.gate.passes.open(visit, cookieOf(editing)).balance;
}

test('at Safer it loads no solver, and waits in line', async () => {
  const editing = await openEditor('safer', '/secret-draft');
  await editing.besiege();
  await editing.untilPass();
  expect(await editing.laneOfSave()).toBe('unverified');
  expect(editing.site.gate.passes.size).toBe(1);
  expect(editing.own().filter(({ url }) => url.includes('/assets/'))).toEqual([]);
  await editing.expectNoTrace();
});

test('it joins the line under a policy that forbids WebAssembly, or workers', async () => {
  const editing = await openEditor('standard', '/no-wasm');
  const { page, origin, site, own } = editing;
  const joinings = () => own().filter(({ url }) => url.endsWith('/wait?then=reload')).length;
  await editing.besiege();
  await expect.poll(joinings).toBe(1);
  await editing.expectNoTrace();

  site.gate.reconfigure({ price: 2, rules: [{ path: '/no-workers', token: 'exempt' }] });
  await page.goto(`${origin}/no-workers`);
  await expect.poll(joinings).toBe(2);
  expect(editing.payments()).toEqual([]);
  await editing.expectNoTrace();
});
