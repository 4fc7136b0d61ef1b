/** `postern gate` and `postern demo`. */

import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { gateArguments, postern, startGateCommand, startPostern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { addressOf, DAY } from '../support/gate.js';
import { ask, dial, head, NAVIGATION, requestTo, until } from '../support/http.js';
import { deadSite, GREETING, startRawSite, startSite } from '../support/site.js';
import { keysOf, mintTokens, quoteOf, spend } from '../support/tokens.js';

describe('postern gate', () => {
  test('is in auto mode by default, on loopback if given a bare port, and silent on stdout', async () => {
    const data = join(scratchFolder(), 'made', 'here');
    const run = startPostern(gateArguments({ site: await startSite(), data, listen: 0 }));
    const [line, host] = await run.says(/^postern: .* http:\/\/(127\.0\.0\.1:\d+) in auto mode\n/);
    expect((await ask(addressOf(host))).text).toBe(GREETING);
    expect((await quoteOf(addressOf(host))).price).toBe(200);
    expect(await run.stop()).toEqual({ status: 0, stdout: '', stderr: line });
  });

  test('obeys its flags', async () => {
    const secretFile = join(scratchFolder(), 'shared');
    const flags = '--key-hours 48 --pass-seconds 900 --pass-requests 1 --secret-file'.split(' ');
    const gate = await startGateCommand({ flags: [...flags, secretFile] });
    const [{ notBefore, notAfter }] = await keysOf(gate);
    expect(notAfter - notBefore).toBe(4 * DAY);
    const { headers, pass } = await spend(gate, (await mintTokens(gate))[0]);
    expect(headers['set-cookie'][0]).toContain('Max-Age=900;');
    expect((await ask(gate, '/', { headers: { cookie: pass } })).code).toBe('pass-used-up');
    expect([secretFile, join(gate.data, 'secret')].map(existsSync)).toEqual([true, false]);
  });

  test('with --proxy-protocol says once that the line is missing', async () => {
    const gate = await startGateCommand({ flags: ['--proxy-protocol'] });
    for (const _ of [1, 2, 3]) expect((await ask(gate)).status).toBe(400);
    expect((await gate.stop()).stderr.match(/lacked the PROXY line/g)).toHaveLength(1);
  });

  test('exits with 0 on SIGINT amid a request', async () => {
    const site = await startSite(() => {});
    const gate = await startGateCommand({ site, flags: ['--mode', 'open'] });
    await dial(gate, requestTo(gate, 'GET /'));
    await until(() => site.seen.length === 1);
    const { status, stderr } = await gate.stop('SIGINT');
    expect(status).toBe(0);
    expect(stderr).toMatch(/^postern: gate listening .*\n$/);
  });

  test('serves on when its log cannot be written', async () => {
    const gate = await startGateCommand({ site: await deadSite(), flags: ['--mode', 'open'] });
    gate.child.stderr.destroy();
    for (const _ of [1, 2]) expect((await ask(gate)).status).toBe(502);
    expect((await gate.stop()).status).toBe(0);
  });

  test('mends a header that Node refuses to write, even if its own parser would have read it', async () => {
    const site = await startRawSite();
    const node = ['--insecure-http-parser'];
    const gate = await startGateCommand({ site, node, flags: ['--mode', 'open'] });
    const visitor = await dial(gate, requestTo(gate, 'GET /'));
    await (await site.accept()).send(head('HTTP/1.1 200 OK', 'X: \x01'));
    expect(await visitor.read()).toMatch(/^HTTP\/1.1 200 OK\r\nX: \r\n/);
    visitor.socket.destroy();
    expect((await gate.stop()).status).toBe(0);
  });

  test('exits with 1 if the data folder is a file', async () => {
    const data = join(scratchFolder(), 'file');
    writeFileSync(data, '');
    const { status, stderr } = await postern(gateArguments({ site: await deadSite(), data }));
    expect(status).toBe(1);
    expect(stderr).toMatch(/^postern: cannot use the data folder .*\n$/);
  });
});

test.each([
  ['gate', (site) => gateArguments({ site, data: scratchFolder(), listen: site.url.host })],
  ['demo', (site) => ['demo', '--listen', site.url.host]],
])('postern %s exits with 1 if its port is in use', async (_name, args) => {
  expect(await postern(args(await startSite()))).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/^postern: .*address already in use 127\.0\.0\.1:\d+\n$/),
  });
});

test('postern demo prints a URL that challenges, and that postern fetch gets through', async () => {
  const demo = startPostern(['demo', '--listen', '127.0.0.1:0', '--price', 2]);
  const [, url, host] = await demo.says(/npx postern fetch (http:\/\/(\S+)\/)\n/, 'stdout');
  expect((await ask(addressOf(host), '/', { headers: NAVIGATION })).status).toBe(401);
  const { status, stdout } = await postern(['fetch', url]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^<!doctype html>/i);
  expect(await demo.stop('SIGINT')).toMatchObject({ status: 0, stderr: '' });
});
