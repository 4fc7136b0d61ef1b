/** `postern status`, `mode` and `keys`, against a real `postern gate --admin`. */

import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join, relative } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { describeEngine, engineInUse } from '#service/common/native.js';
import { postern, startGateCommand } from '../../support/command.js';
import { cannotMount } from '../../support/disk.js';
import { scratchFolder } from '../../support/folder.js';
import { ask } from '../../support/http.js';
import { startSite } from '../../support/site.js';
import { keysOf, mintTokens, spend } from '../../support/tokens.js';
import { findings } from '../checkup/findings.js';

const failure = (status, pattern) => ({
  status,
  stdout: '',
  stderr: expect.stringMatching(pattern),
});

function strangeSecretFile() {
  const path = join(scratchFolder(), 'secret');
  writeFileSync(path, 'a'.repeat(64), { mode: 0o600 });
  return path;
}

test('the commands find a running gate, steer it, and say when it is gone', async () => {
  const gate = await startGateCommand({ flags: ['--admin', '127.0.0.1:0'] });
  const secretFile = join(gate.data, 'admin-secret');
  const [, port] = await gate.says(/admin listener on http:\/\/127\.0\.0\.1:(\d+)/);
  const tokens = await mintTokens(gate, 2);
  await spend(gate, tokens[0]);

  const { stdout } = await postern(['status', '--data', gate.data]);
  expect(stdout).toMatch(
    /^Siege mode\. Since .*\nWithout script +8 s .*\nRequests +[\d.]+ a second/s,
  );
  expect(stdout).toMatch(/\nMode +siege, engaged.*Tokens spent +1 work\n.*\nwork +1 +0 +0 +0 +0 /s);
  expect(/^Arithmetic +(.*)$/m.exec(stdout)?.[1]).toBe(describeEngine(engineInUse()));

  vi.stubEnv('POSTERN_DATA', gate.data);
  onTestFinished(() => vi.unstubAllEnvs());
  const before = JSON.parse((await postern(['keys', 'list', '--json'])).stdout);
  const [{ publicKey }] = await keysOf(gate);
  const workKey = before.find((key) => key.class === 'work' && key.issues);
  expect(Buffer.from(workKey.publicKey, 'base64url')).toEqual(Buffer.from(publicKey));
  const rotated = await postern(['keys', 'rotate', 'work']);
  expect(rotated.stdout).toMatch(/^work +5 +1 .* issues /m);
  expect(rotated.stdout).not.toContain(workKey.publicKey);
  expect((await spend(gate, tokens[1])).code).toBe('token-expired');

  const switched = await postern(['mode', 'open']);
  expect(switched).toEqual({ status: 0, stdout: 'open, not engaged\n', stderr: '' });
  expect((await ask(gate)).status).toBe(200);
  vi.unstubAllEnvs();

  const directly = (file) =>
    postern(['status', '--json', '--admin', port, '--admin-secret-file', file]);
  expect(JSON.parse((await directly(secretFile)).stdout).mode).toBe('open');
  expect(await directly(strangeSecretFile())).toEqual(failure(1, /does not accept the secret/));

  const { stderr } = await gate.stop('SIGKILL');
  expect(stderr).not.toContain(readFileSync(secretFile, 'utf8').trim());

  const heard = [];
  const impostor = createServer((request, response) => {
    heard.push(`${request.url} ${Object.keys(request.headers).sort()}`);
    response.end(JSON.stringify({ run: 'a', ticket: '1-a', proof: '0'.repeat(64) }));
  });
  await once(impostor.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void impostor.close());
  expect(await postern(['status', '--data', gate.data])).toEqual(failure(1, /no gate is running/));
  expect(await findings('admin', { data: gate.data, admin: { host: '127.0.0.1', port } })).toMatch(
    /^fail .*EADDRINUSE/,
  );
  expect(heard).toEqual([]);
  expect(await directly(secretFile)).toEqual(failure(1, /is not the gate/));
  expect(heard).toEqual([expect.stringMatching(/^\/challenge\?nonce=\w{32} connection,host$/)]);
});

test('each way of naming no gate has its own message', async () => {
  const [secret, newer] = [['--admin-secret-file', strangeSecretFile()], scratchFolder()];
  writeFileSync(join(newer, 'admin.json'), '{"version":2}');
  const site = await startSite();
  const cases = [
    [['status'], failure(2, /--data, or with both --admin and --admin-secret-file/)],
    [['mode', 'panic'], failure(2, /auto, open, siege/)],
    [['status', '--admin', 'gate.invalid:1', ...secret], failure(2, /must be on loopback/)],
    [['status', '--data', scratchFolder()], failure(1, /no gate is running from/)],
    [['status', '--data', newer], failure(1, /from a newer Postern/)],
    [['status', '--admin', site.port, ...secret], failure(1, /did not answer as a gate's admin/)],
  ];
  for (const [args, outcome] of cases) expect(await postern(args)).toEqual(outcome);
});

test('a settings file names the gate, whatever else is in it', async () => {
  const gate = await startGateCommand();
  const folder = scratchFolder();
  const saved = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const data = `data = "${relative(folder, gate.data)}"`;
  const rest = 'tls-key = "/missing/key"\r\nprise = 3\r\n[page]\r\nlogo = "/missing/logo.png"';
  const config = saved('gate.toml', `\ufeff${data}\r\n${rest}`);
  const commands = [['status'], ['mode', 'siege'], ['keys', 'list'], ['access', 'add', 'ci']];
  for (const args of commands) {
    expect(await postern([...args, '--config', config])).toMatchObject({ status: 0 });
  }
  const env = { POSTERN_CONFIG: config };
  expect((await postern(['access', 'list'], { env })).stdout).toMatch(/^ci /m);
  const elsewhere = await postern(['status', '--data', folder], { env });
  expect(elsewhere).toEqual(failure(1, /no gate is running from/));

  for (const [file, outcome] of [
    [saved('none.toml', 'mode = "auto"'), failure(2, /none\.toml names no data folder/)],
    [saved('late.toml', `[[rule]]\n${data}`), failure(2, /line 2: data must come before/)],
    [saved('bare.toml', 'data = /srv'), failure(2, /line 1: .* double quotes/)],
    [join(folder, 'missing.toml'), failure(1, /missing\.toml: ENOENT/)],
  ]) {
    expect(await postern(['status', '--config', file])).toEqual(outcome);
  }
});

test.skipIf(cannotMount)('with nothing given, /etc/postern.toml names the gate', async () => {
  const [gate, etc] = [await startGateCommand(), scratchFolder()];
  writeFileSync(join(etc, 'postern.toml'), `data = "${gate.data}"`);
  const main = createRequire(import.meta.url).resolve('#service/cli/main.js');
  const asRoot = process.getuid() === 0 ? [] : ['--map-root-user'];
  const withOwnEtc = ['--mount', ...asRoot, 'sh', '-c', 'mount --bind "$0" /etc && "$@"', etc];
  const run = (...args) =>
    spawnSync('unshare', [...withOwnEtc, process.execPath, main, ...args], { encoding: 'utf8' });
  expect(run('mode', 'open').stdout).toBe('open, not engaged\n');
  expect(run('access', 'list', '--data', etc).stderr).toContain(`no gate is running from ${etc}`);
});
