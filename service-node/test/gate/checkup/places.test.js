/** The site, the gate's addresses, its files and its store. */

import { chmodSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Valkey } from 'iovalkey';
import { open } from 'lmdb';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listen } from '#service/common/http/listener.js';
import { loadSecret } from '#service/common/secret.js';
import { openFile, openStore } from '#service/gate/store/open.js';
import { startRedis } from '#support/redis.js';
import { scratchFolder } from '../../support/folder.js';
import { startGate } from '../../support/gate.js';
import { lacks } from '../../support/programs.js';
import { deadSite, greet, serve, startSite } from '../../support/site.js';
import { findings } from './findings.js';

const local = (port) => ({ host: '127.0.0.1', port: Number(port) });

async function siteWantingProxyLine() {
  const site = await listen(greet, { ...local(0), proxyProtocol: true, log() {} });
  onTestFinished(() => site.close());
  return { url: new URL(`http://${site.address}`) };
}

test.each([
  ['down', deadSite, /^fail cannot reach .*ECONNREFUSED.*Start the site/],
  ['failing', () => startSite((_, response) => response.writeHead(502).end()), /^warn .* 502/],
  [
    'not HTTP',
    () => serve(createServer((it) => it.on('error', () => {}).end('SSH-2.0\r\n'))),
    /^fail .*no HTTP/,
  ],
  ['still set up for tor', siteWantingProxyLine, /^fail .*expects a PROXY line/],
])('a site that is %s is reported', async (_state, start, advice) => {
  expect(await findings('site', { upstream: (await start()).url })).toMatch(advice);
});

test('an address is refused if another program has it, or it cannot be had', async () => {
  const { port, url } = await startSite();
  const folder = scratchFolder();
  writeFileSync(join(folder, 'file'), '');
  for (const [subject, plan, advice] of [
    ['listen', { listen: local(port) }, /^fail .*taken by another program/],
    ['admin', { admin: local(port) }, /^fail .*EADDRINUSE/],
    ['site', { listen: local(port), upstream: url }, /^fail .*the gate's own address/],
    ['listen', { listen: { path: join(folder, 'absent/gate') } }, /^fail .*there is no folder/],
    ['listen', { listen: { path: join(folder, 'file') } }, /^fail .*no socket/],
    ['listen', { listen: { path: join(folder, 'new/gate') }, data: join(folder, 'new') }, /^ok /],
    ['data', { data: join(folder, 'file/data') }, /^fail .*is not a folder/],
  ]) {
    expect(await findings(subject, plan)).toMatch(advice);
  }
});

test('a running gate that expects no PROXY line is told from one that does', async () => {
  const at = local((await startGate()).port);
  expect(await findings('listen', { listen: at })).toMatch(/^ok a gate is running/);
  expect(await findings('listen', { listen: at, proxyProtocol: true })).toMatch(
    /^fail .*runs without --proxy-protocol/,
  );
});

test('a secret must be private and well formed, and is never shown', async () => {
  const secretFile = join(scratchFolder(), 'secret');
  await loadSecret(secretFile);
  expect(await findings('secret', { secretFile })).toMatch(/^ok /);
  expect(await findings('store', { secretFile })).toMatch(/^warn .*will void any tokens/);
  chmodSync(secretFile, 0o640);
  expect(await findings('secret', { secretFile })).toMatch(/^warn .*its group/);
  chmodSync(secretFile, 0o644);
  expect(await findings('secret', { secretFile })).toMatch(
    /^warn .*other users.*tightens it.*chmod 600/,
  );
  writeFileSync(secretFile, 'hunter2');
  expect(await findings('secret', { secretFile })).toMatch(/^fail (?!.*hunter2).*64 hexadecimal/s);
});

test('a key that cannot be read for publishing is named', async () => {
  const folder = scratchFolder();
  const publishing = { directories: ['http://127.0.0.1:1'], signWith: { folder } };
  expect(await findings('publish', { publishing })).toMatch(/^fail .*hs_ed25519_secret_key/);
});

test('a store that is newer or damaged is reported, and left as it is', async () => {
  const data = scratchFolder();
  const path = join(data, 'spent.mdb');
  await (await openFile(path)).close();
  const root = open({ path, noSubdir: true, overlappingSync: false });
  root.openDB({ name: 'meta' }).putSync('version', 99);
  await root.close();
  expect(await findings('store', { data })).toMatch(/^fail .*format 99.*Install the Postern/);
  truncateSync(path, 9000);
  const bytes = readFileSync(path);
  expect(await findings('store', { data })).toMatch(/^fail .*damaged/);
  expect(readFileSync(path)).toEqual(bytes);
});

describe.skipIf(lacks('redis-server'))('Redis', () => {
  test('is only read, and must be durable, writable, of our format and there', async () => {
    const redis = await startRedis({ requirepass: 'hunter2' });
    onTestFinished(redis.close);
    const client = new Valkey({ ...local(redis.port), password: 'hunter2' });
    onTestFinished(() => client.disconnect());
    const [data, url] = [scratchFolder(), redis.url.replace('//', '//:hunter2@')];
    const secret = await loadSecret(join(data, 'secret'));
    const check = async (store = url) => {
      const said = await findings('store', { data, store });
      expect(said).not.toContain('hunter');
      return said;
    };

    expect(await check()).toMatch(/^ok /);
    expect(await client.dbsize()).toBe(0);
    expect(await check(url.replace('hunter2', 'hunter3'))).toMatch(/^fail .*user and password/);
    await client.config('SET', 'appendfsync', 'everysec');
    expect(await check()).toMatch(/^fail .*set "appendfsync always"/);

    const store = await openStore({ url, secret, log() {} });
    await store.inspect();
    await store.close();
    await client.replicaof('127.0.0.1', (await deadSite()).url.port);
    expect(await check()).toMatch(/^fail .*is a replica/);
    await client.replicaof('NO', 'ONE');
    await client.hset((await client.keys('*:meta'))[0], 'version', 99);
    expect(await check()).toMatch(/^fail .*format 99.*Install the Postern/);
    client.disconnect();
    await redis.kill();
    expect(await check(`unix:${redis.socketPath}`)).toMatch(/^fail .*Start it/);
  });
});
