// The whole path: a real browser, real tor processes, and the `postern gate` command.

import { createHash, randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@playwright/test';
import { createSampleSite } from '#service/demo/site.js';
import { startPrivateNetwork } from '#service/tor/private-network.js';
import { launchChromium } from '../dist/e2e/support/chromium.js';
import { runPostern, startPostern } from '../dist/e2e/support/command.js';
import { launchFirefox } from '../dist/e2e/support/firefox.js';
import { logInto } from '../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../dist/e2e/support/programs.js';
import { listenOnLoopback } from '../dist/e2e/support/servers.js';

const TARGET = '/articles/sea-wall?a=1;b=%2F&c=caf%C3%A9';
const FRAGMENT = '#repairs';
const PASS_REQUESTS = 40;

const atSite = [];
let folder;
let site;

test.beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'postern-over-tor-'));
  site = await listenOnLoopback(createSampleSite().on('request', logInto(atSite)));
});

test.afterAll(async () => {
  await site.close();
  await rm(folder, { recursive: true });
});

test.beforeEach(() => {
  atSite.length = 0;
});

async function startGate(name, ...flags) {
  const gate = await startPostern(
    [
      'gate',
      ...['--mode', 'siege', '--pass-requests', `${PASS_REQUESTS}`, '--data', join(folder, name)],
      ...['--upstream', `http://127.0.0.1:${site.port}`, '--listen', '127.0.0.1:0', ...flags],
    ],
    /listening on http:\/\/(\S+) /,
  );
  return { address: gate.match[1], stop: gate.stop };
}

/** Logs a page's requests to the gate's own routes. */
function watchGateRoutes(page) {
  const paths = [];
  page.on('request', (request) => {
    const [, path] = request.url().split('/.well-known/postern/');
    if (path) paths.push(path);
  });
  return paths;
}

async function useUpPass(page) {
  const status = await page.evaluate(async (limit) => {
    for (let sent = 0; sent <= limit; sent++) {
      const response = await fetch('/feed.xml', { cache: 'no-store' });
      if (!response.ok) return response.headers.get('postern-refusal');
    }
  }, PASS_REQUESTS);
  expect(status).toBe('pass-used-up');
}

/** `open` resolves to a new browser and the site's origin. */
function visitorTests(open) {
  let browser;
  let origin;
  test.beforeEach(async () => ({ browser, origin } = await open()));
  test.afterEach(() => browser?.close());

  test('solves, lands on the URL asked for, and needs no more work', async () => {
    const { page } = browser;
    const gateRoutes = watchGateRoutes(page);
    await page.goto(`${origin}${TARGET}${FRAGMENT}`, { waitUntil: 'commit' });
    await page.locator(FRAGMENT).waitFor();
    await page.waitForLoadState();

    expect(await page.evaluate('location.href')).toBe(`${origin}${TARGET}${FRAGMENT}`);
    expect(await page.evaluate('document.querySelector(":target").id')).toBe('repairs');
    expect(gateRoutes.filter((path) => path.endsWith('.wasm'))).toHaveLength(2);
    expect(gateRoutes.filter((path) => path === 'issue')).toHaveLength(1);
    expect(atSite.filter(({ url }) => url === TARGET)).toHaveLength(1);

    gateRoutes.length = 0;
    for (const path of ['/', '/articles/library', '/live']) {
      expect((await page.goto(origin + path)).status()).toBe(200);
    }
    await expect(page.locator('#tide')).toContainText('Reading 2');
    await page.locator('[name=words]').fill('ahoy');
    await page.getByRole('button', { name: 'Shout' }).click();
    await expect(page.locator('#echo')).toHaveText('The cliff answers: ahoy');
    expect(gateRoutes).toEqual([]);

    for (const { headers } of atSite) {
      expect(headers.host).toBe(new URL(origin).host);
      expect([headers.cookie, headers.authorization]).toEqual([undefined, undefined]);
    }
  });

  test('loses neither a challenged letter nor a challenged upload', async () => {
    const { page } = browser;
    const posts = () => atSite.filter(({ method }) => method === 'POST').map(({ url }) => url);
    const submitAndResend = async () => {
      const before = posts();
      await useUpPass(page);
      await page.locator('main form button').click();
      const resend = page.getByRole('button', { name: 'Send the form' });
      await resend.waitFor();
      expect(posts()).toEqual(before);
      await resend.click();
    };

    const letter = `"Quotes", <tags> & ünïcödé ${randomBytes(8).toString('hex')}`;
    await page.goto(`${origin}/letters`, { waitUntil: 'commit' });
    await page.locator('[name=text]').fill(letter);
    await submitAndResend();
    await expect(page.getByText(letter)).toHaveCount(1);

    const file = randomBytes(3_000_000);
    await writeFile(join(folder, 'upload.bin'), file);
    await page.goto(`${origin}/upload`);
    await page.locator('[name=file]').setInputFiles(join(folder, 'upload.bin'));
    await submitAndResend();
    await expect(page.getByText(createHash('sha256').update(file).digest('hex'))).toBeVisible();

    expect(posts()).toEqual(['/letters', '/upload']);
  });
}

test.describe('through the private Tor network', () => {
  skipWithout(test, 'tor');
  let gate;
  let network;

  test.beforeAll(async () => {
    gate = await startGate('onion', '--proxy-protocol');
    network = await startPrivateNetwork({
      services: { site: { target: gate.address, proxyProtocol: true } },
    });
  });

  test.afterAll(() => Promise.all([network?.stop(), gate?.stop()]));

  test.describe('Firefox at Standard', () => {
    skipWithout(test, 'firefox-esr');
    visitorTests(async () => ({
      browser: await launchFirefox({ level: 'standard', socksPort: network.socksPort }),
      origin: `http://${network.onions.site}`,
    }));
  });

  test('postern fetch --socks gets in from a shell', async () => {
    const socks = `127.0.0.1:${network.socksPort}`;
    const url = `http://${network.onions.site}${TARGET}`;
    const { stdout, stderr } = await runPostern('fetch', '--socks', socks, url);
    expect(stderr).toContain('solving');
    expect(stdout).toContain('id="repairs"');
    expect(atSite.map(({ url }) => url)).toEqual([TARGET]);
  });

  test('a pass survives a new circuit', async () => {
    // Each run of the command gets a circuit of its own.
    const client = ['--socks', `127.0.0.1:${network.socksPort}`, `${network.onions.site}/feed.xml`];
    const pass = await runPostern('pass', ...client);
    const { stdout, stderr } = await runPostern('fetch', '-H', pass.stdout.trim(), ...client);
    expect(stdout).toContain('<rss');
    expect(stderr).toBe('');
  });
});

test.describe('Chromium on loopback', () => {
  skipWithout(test, 'chromium');
  let gate;
  test.beforeAll(async () => {
    gate = await startGate('loopback');
  });
  test.afterAll(() => gate?.stop());

  visitorTests(async () => ({ browser: await launchChromium(), origin: `http://${gate.address}` }));
});

test('postern demo --tor prints a command that works, and stops cleanly', async () => {
  skipWithout(test, 'tor');
  const flags = ['--tor', '--listen', '127.0.0.1:0', '--price', '16'];
  const demo = await startPostern(['demo', ...flags], /postern (fetch --socks .*)\n/);
  try {
    const { stdout } = await runPostern(...demo.match[1].split(' '));
    expect(stdout).toContain('<!doctype html>');
  } finally {
    expect(await demo.stop()).toBe(0);
  }
});
