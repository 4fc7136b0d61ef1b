// Follows docs/under-attack.md block by block. Every command, setting and torrc line is the page's.

import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from '@playwright/test';
import { SocksClient } from 'socks';
import { installedPackage } from '../../dist/e2e/support/installed.js';
import { blocksOf, commandsOf, readSource } from '../../dist/e2e/support/manual.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { joinSharedNetwork } from '../../dist/e2e/support/shared-network.js';
import { FRONT_PAGE, Host } from './host.js';

skipWithout(test, 'tor', 'nginx');

const SERVED = { status: 200, body: FRONT_PAGE };
let folder;
let host;
let network;

test.beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'postern-host-'));
  host = await Host.open(folder);
  // Joining takes at least one service. The operator's is hosted by a further tor.
  const services = { unused: { target: host.localize('127.0.0.1:80') } };
  [network] = await Promise.all([
    joinSharedNetwork(services),
    host.startNginx(),
    installedPackage(),
  ]);
});

test.afterAll(async () => {
  await Promise.all([host?.close(), network?.stop()]);
  await rm(folder, { recursive: true });
});

/** A stream to the onion address from another tor, on a circuit of `visitor`'s own. */
async function dial(onion, visitor) {
  const proxy = { type: 5, host: '127.0.0.1', port: network.socksPort };
  let socket;
  // The first try can come before the descriptor has reached the relay that the client asks.
  await expect(async () => {
    ({ socket } = await SocksClient.createConnection({
      command: 'connect',
      proxy: { ...proxy, userId: visitor, password: '-' },
      destination: { host: onion, port: 80 },
    }));
  }).toPass({ timeout: 120_000 });
  return socket;
}

/** What a browser with no pass gets. */
async function visit(onion, visitor) {
  const socket = await dial(onion, visitor);
  const headers = { host: onion, accept: 'text/html' };
  const asking = request({ createConnection: () => socket, headers }).end();
  const [response] = await once(asking, 'response');
  const isGated = response.headers['www-authenticate']?.startsWith('PrivateToken ') ?? false;
  return { status: response.statusCode, body: await text(response), isGated };
}

test('the site answers at one address before the gate, through it, and after the roll-back', async () => {
  const blocks = blocksOf('docs/under-attack.md');
  const next = (language) => {
    expect(blocks[0]?.language, `the block on line ${blocks[0]?.line}`).toBe(language);
    return blocks.shift();
  };
  const [oldLines, newLines] = blocks
    .filter(({ language }) => language === 'torrc')
    .map((block) => host.localize(block.text));
  const address = async () => (await host.read('/var/lib/tor/site/hostname')).trim();

  await host.write('/etc/tor/torrc', oldLines);
  await host.startTor(network);
  const onion = await address();
  expect(await visit(onion, 'before')).toEqual({ ...SERVED, isGated: false });
  const lingering = await dial(onion, 'before');
  lingering.write(`GET / HTTP/1.1\r\nHost: ${onion}\r\n\r\n`);
  await once(lingering, 'data');

  await test.step('build and install', async () => {
    // These two made the installed package: one before the tests, and one in `installedPackage`.
    expect(commandsOf(next('sh'))).toEqual(['npm run build && npm pack']);
    await host.follow(next('sh'));
  });

  await test.step('start the gate', async () => {
    const settings = next('toml').text;
    const [, state] = /^StateDirectory=(.+)$/m.exec(readSource('examples/postern.service'));
    expect(settings, 'the unit lets it write nowhere else').toContain(`"/var/lib/${state}"`);
    await host.write('/etc/postern.toml', host.localize(settings));
    await host.follow(next('sh'));
  });

  await test.step('point tor at it', async () => {
    next('torrc');
    next('torrc');
    await host.write('/etc/tor/torrc', oldLines.replace(/^HiddenServicePort .*\n/m, newLines));
    expect(lingering.destroyed).toBe(false);
    const [findings] = await host.follow(next('sh'));
    expect(findings).toMatch(/^ok +tor /m);
    expect(findings).not.toMatch(/^warn /m);
    await expect.poll(() => lingering.destroyed, 'no connection bypasses the gate').toBe(true);
  });

  await test.step('see that it works', async () => {
    // The circuit that was built before the reload, and a new one.
    for (const visitor of ['before', 'during']) {
      expect(await visit(onion, visitor)).toMatchObject({ status: 401, isGated: true });
    }
    const [frontPage, status] = await host.follow(next('sh'));
    expect(frontPage).toBe(FRONT_PAGE);
    expect(status).toContain('siege');
  });

  await test.step('when it is over', async () => {
    await host.follow(next('sh'));
    expect(await visit(onion, 'calm')).toEqual({ ...SERVED, isGated: true });
  });

  await test.step('roll back', async () => {
    await host.follow(next('sh'));
    expect(await visit(onion, 'after')).toEqual({ ...SERVED, isGated: false });
    expect(await address()).toBe(onion);
  });

  expect(blocks, 'blocks that were not followed').toEqual([]);
});
