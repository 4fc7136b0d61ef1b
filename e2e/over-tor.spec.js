// The whole path: a real browser, real tor processes, and the `postern gate` command.

import { execFile, execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from '@playwright/test';
import { SocksClient } from 'socks';
import { lookup } from '#sdk/lookup/index.js';
import { createSampleSite } from '#service/demo/site/site.js';
import { TorControl } from '#service/tor/control.js';
import { Program } from '#service/tor/program.js';
import { launchChromium } from '../dist/e2e/support/chromium.js';
import { runPostern, startPostern } from '../dist/e2e/support/command.js';
import { launchFirefox } from '../dist/e2e/support/firefox.js';
import { logInto } from '../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../dist/e2e/support/programs.js';
import { listenOnLoopback } from '../dist/e2e/support/servers.js';
import { joinSharedNetwork } from '../dist/e2e/support/shared-network.js';

const TARGET = '/articles/sea-wall?a=1;b=%2F&c=caf%C3%A9';
const FRAGMENT = '#repairs';
const PASS_REQUESTS = 40;
const LISTENING = /listening on http:\/\/(\S+) /;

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
      ...['--upstream', `http://127.0.0.1:${site.port}`, '--listen', '127.0.0.1:0'],
      ...['--price', '16', ...flags],
    ],
    LISTENING,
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
      // Without the header it would queue once the pass is used up, and not be refused.
      const headers = { 'postern-token': 'none' };
      const response = await fetch('/feed.xml', { headers, cache: 'no-store' });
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
    expect(gateRoutes.map((path) => /^\w+/.exec(path)[0])).toEqual(['assets', 'pass']);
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
  let directory;
  let network;

  test.beforeAll(async () => {
    const place = ['--listen', '0', '--data', join(folder, 'directory')];
    directory = await startPostern(
      ['directory', ...place, '--capacity', '16', '--price', '0'],
      LISTENING,
    );
    gate = await startGate('onion', '--proxy-protocol');
    network = await joinSharedNetwork({
      site: { target: gate.address, proxyProtocol: true },
      directory: { target: directory.match[1] },
    });
  });

  test.afterAll(() => Promise.all([network?.stop(), gate?.stop(), directory?.stop()]));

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

  /** Each name has a circuit of its own. Retries, since a descriptor reaches relays one by one. */
  async function connectAs(name, onion) {
    const proxy = {
      type: 5,
      host: '127.0.0.1',
      port: network.socksPort,
      userId: name,
      password: '-',
    };
    const request = {
      command: 'connect',
      proxy,
      destination: { host: onion, port: 80 },
      timeout: 15_000,
    };
    let socket;
    await expect(async () => {
      await SocksClient.createConnection(request).then(
        (made) => ({ socket } = made),
        async (error) => {
          // Forgets the descriptor, and those relays that lacked it.
          await network.client.control.command('SIGNAL NEWNYM');
          throw error;
        },
      );
    }).toPass({ timeout: 120_000 });
    const send = (...headers) =>
      socket.write(['HEAD / HTTP/1.1', `Host: ${onion}`, ...headers, '', ''].join('\r\n'));
    const closed = new Promise((resolve) => socket.on('error', () => {}).on('close', resolve));
    const answer = async () => `${(await once(socket, 'data'))[0]}`;
    return { socket, closed, send, answer };
  }

  async function hasCircuit(name) {
    const circuits = await network.client.control.getInfo('circuit-status');
    return new RegExp(`HS_STATE=HSCR_JOINED.* SOCKS_USERNAME="${name}"`).test(circuits);
  }

  /** Resolves, once the gate has hung up, to the forger's name and a visitor who was there before. */
  async function forgeAt(onion) {
    const names = ['honest', 'forger'].map((name) => name + randomBytes(4).toString('hex'));
    const [honest, forger] = [await connectAs(names[0], onion), await connectAs(names[1], onion)];
    const socks = `127.0.0.1:${network.socksPort}`;
    const token = (
      await runPostern('tokens', '--socks', socks, '--count', '1', onion)
    ).stdout.trim();
    const forged = Buffer.from(token, 'base64url');
    forged[forged.length - 1] ^= 1;
    expect(await hasCircuit(names[1])).toBe(true);
    forger.socket.resume();
    forger.send(`Postern-Token: ${forged.toString('base64url')}`);
    await forger.closed;
    return { names, honest, token };
  }

  async function expectForgeryToCloseCircuit(onion) {
    const { names, honest, token } = await forgeAt(onion);
    await expect.poll(() => hasCircuit(names[1])).toBe(false);
    honest.send(`Postern-Token: ${token}`);
    expect(await honest.answer()).toMatch(/^HTTP\/1.1 200/);
    expect(await hasCircuit(names[0])).toBe(true);
    honest.socket.destroy();
  }

  const siege = (name) => [
    ...['gate', '--upstream', `http://127.0.0.1:${site.port}`, '--data', join(folder, name)],
    ...['--mode', 'siege', '--price', '0'],
  ];

  test('without the control port, a forged token leaves its circuit standing', async () => {
    const { names, honest } = await forgeAt(network.onions.site);
    honest.send();
    await honest.answer();
    expect(await hasCircuit(names[1])).toBe(true);
    honest.socket.destroy();
  });

  test('--onion serves, publishes, closes circuits, and keeps its address', async () => {
    const [data, extra] = ['own #1', 'extra'].map((name) => join(folder, name));
    await writeFile(extra, `${network.torrc}PidFile ${join(folder, 'pid')}\n`);
    const flags = [...siege('own #1'), '--onion', '--torrc-extra', extra];
    const start = (...more) => startPostern([...flags, ...more], /http:\/\/(\w{56}\.onion)\n/);
    const torPid = async () => Number(await readFile(join(folder, 'pid'), 'utf8').catch(() => 0));

    const [cert, key] = ['cert', 'key'].map((name) => join(folder, name));
    const request = 'req -x509 -newkey ed25519 -nodes -subj /CN=own'.split(' ');
    execFileSync('openssl', [...request, '-out', cert, '-keyout', key], { stdio: 'pipe' });
    const tls = ['--tls-cert', cert, '--tls-key', key];
    let own = await start(...tls, '--publish-to', `http://${network.onions.directory}`);
    try {
      const onion = own.match[1];
      await expect.poll(own.output).toContain('tor has published the address');
      await expectForgeryToCloseCircuit(onion);
      const socks = ['--socks5-hostname', `127.0.0.1:${network.socksPort}`];
      const curl = [
        '-sik',
        '--retry',
        '3',
        '--retry-all-errors',
        ...socks,
        '-H',
        'Accept: text/html',
      ];
      const { stdout } = await promisify(execFile)('curl', [...curl, `https://${onion}/`]);
      expect(stdout).toMatch(/^HTTP\/1.1 401 .*This site is very busy/s);
      await expect
        .poll(() => lookup(onion, { directories: [`http://${directory.match[1]}`] }))
        .toMatchObject({
          descriptor: { proofOfWork: expect.any(Object) },
          tokenKeys: expect.arrayContaining([expect.any(Object)]),
        });

      // Tor removes this file when it ends in good order, and then gives up its data folder.
      expect(await torPid()).toBeGreaterThan(0);
      await own.stop('SIGKILL');
      await expect.poll(torPid).toBe(0);
      own = await start();
      expect(own.match[1]).toBe(onion);
      expect(await readFile(join(data, 'onion', 'hostname'), 'utf8')).toBe(`${onion}\n`);
    } finally {
      expect(await own.stop()).toBe(0);
    }
    expect(await torPid()).toBe(0);
  });

  test('with the lines of postern torrc and a password, it closes circuits after tor restarts', async () => {
    const path = (name) => join(folder, name);
    const places = ['--listen', `unix:${path('gate')}`, '--tor-control', `unix:${path('control')}`];
    const { stdout } = await runPostern('torrc', ...places, '--onion-keys', path('keys'));
    const hash = `${execFileSync('tor', ['--quiet', '--hash-password', 'open sesame'])}`.trim();
    const own = [
      `DataDirectory ${path('tor')}`,
      'SocksPort 0',
      `HashedControlPassword ${hash}`,
      `__OwningControllerProcess ${process.pid}`,
    ];
    const lines = stdout.replace(/^Cookie.*\n/gm, '');
    await writeFile(path('torrc'), `${network.torrc}${lines}${own.join('\n')}\n`);
    await writeFile(path('empty'), '');
    await writeFile(path('password'), 'open sesame\n');
    const startTor = () =>
      new Program('tor', ['--defaults-torrc', path('empty'), '-f', path('torrc')]);

    const flags = [...places, '--proxy-protocol', '--tor-password-file', path('password')];
    const gate = await startPostern([...siege('beside'), ...flags], /listening on unix:/);
    const connections = () => gate.output().match(/connected to tor's control port/g)?.length;
    let tor = startTor();
    try {
      await expect.poll(connections).toBe(1);
      await tor.kill();
      tor = startTor();
      await expect.poll(connections).toBe(2);
      const onion = (await readFile(path('keys/hostname'), 'utf8')).trim();
      const address = { path: path('control'), password: 'open sesame' };
      const control = await TorControl.connect({ address });
      // This only spares the visitor a retry, so an upload that came too early is no matter.
      await new Promise((resolve) => {
        setTimeout(resolve, 15_000).unref();
        control.subscribe('HS_DESC', ([{ text }]) => text.includes(' UPLOADED ') && resolve());
      });
      await expectForgeryToCloseCircuit(onion);
    } finally {
      await Promise.all([tor.kill(), gate.stop()]);
    }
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
