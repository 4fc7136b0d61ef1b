import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { base32nopad } from '@scure/base';
import { expect, test } from 'vitest';
import { toBase64url } from '#sdk/wire/bytes.js';
import { asJson, asText } from '#service/cli/lookup-report.js';
import { torControl } from '#service/common/values.js';
import { postern, startPostern } from '../support/command.js';
import {
  commitments,
  find,
  NOW,
  sample,
  startDirectory,
  tokenKey,
  upload,
  VECTORS,
} from '../support/directory.js';
import { scratchFolder } from '../support/folder.js';
import { addressOf, startGate } from '../support/gate.js';

/** The vectors' certificates have expired, so the commands run at the time of their capture. */
const node = ['--import', `data:text/javascript,Date.now=()=>${NOW * 1000}`];
const run = (args, input) => postern(args, { node, input });
const vector = (name) => VECTORS.find(({ file }) => file === `${name}.txt`);

function saved(contents) {
  const path = join(scratchFolder(), 'file');
  writeFileSync(path, contents);
  return path;
}

async function startDirectoryCommand(data, ...flags) {
  const command = startPostern(['directory', '--listen', 0, '--data', data, ...flags], { node });
  const [, host] = await command.says(/listening on http:\/\/(\S+) /);
  return Object.assign(command, addressOf(host));
}

test('publish and lookup get through a gate under siege', async () => {
  const directory = await startDirectory({ capacity: 2, price: 2 });
  const gate = await startGate({ site: { url: new URL(directory.origin) }, now: NOW, price: 1 });
  const at = ['--directory', gate.origin];
  const [pow, locked] = [vector('pow-effort-nonzero'), vector('client-auth')];

  const fromPowerShell = Buffer.from(`\ufeff${pow.text.replaceAll('\n', '\r\n')}`, 'utf16le');
  const done = { status: 0, stdout: `published to ${gate.origin}/\n` };
  expect(await run(['publish', saved(fromPowerShell), ...at])).toMatchObject(done);
  expect(await run(['publish', '-', ...at], locked.text.trim())).toMatchObject(done);
  expect(await run(['publish', vector('plain').path, ...at])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('the directory is full'),
  });
  const key = tokenKey();
  const expandedKey = Buffer.from(pow.expanded_secret_key_hex, 'hex');
  await upload(directory, commitments([key], { expandedKey }));
  await directory.core.settled();

  const url = ` https://www.${pow.onion_address.toUpperCase()}/page `;
  expect(await run(['lookup', url, ...at, '--raw'])).toMatchObject({ status: 0, stdout: pow.text });

  const dead = await startGate();
  await dead.stop();
  const { stdout } = await run(['lookup', url, ...at, '--directory', dead.host]);
  for (const line of [
    /^Published +yes$/m,
    /^Revision +3783644215$/m,
    /^Introduction points +3\n +[0-9A-F]{40} 127\.0\.0\.1:5101$/m,
    /^Proof of work +suggested effort 1, /m,
    `${toBase64url(key.publicKey)} work, type 5, 2026-12-25T08:50:00Z`,
    `${gate.origin}/ found\n`,
    `${dead.origin}/ failed: cannot reach`,
  ]) {
    expect(stdout).toMatch(line);
  }

  const { onion_address: address, client_auth_x25519_private_hex: secret } = locked;
  const line = `${address.slice(0, 56)}:descriptor:x25519:${base32nopad.encode(Buffer.from(secret, 'hex'))}`;
  const auth = ['--client-auth', saved(`${line}\r\n`)];
  expect((await run(['lookup', address, ...at])).stdout).toContain('authorized clients only');
  const opened = JSON.parse((await run(['lookup', address, ...at, ...auth, '--json'])).stdout);
  expect(opened.descriptor.introductionPoints).toHaveLength(3);
  expect((await run(['lookup', url, ...at, ...auth])).stderr).toContain('for another address');

  expect(await run(['lookup', sample().address, ...at, '--raw'])).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('no directory has a descriptor'),
  });
}, 180_000);

test('all that was acknowledged survives kill -9 in the midst of uploads', async () => {
  const data = scratchFolder();
  const first = await startDirectoryCommand(data);
  const services = Array.from({ length: 40 }, () => sample({ revision: 2 }));
  const list = commitments([tokenKey()], services[0]);
  expect(await upload(first, list)).toBe('stored');
  const acknowledged = [];
  await Promise.allSettled(
    services.map(async (service) => {
      if ((await upload(first, service)) === 'stored') acknowledged.push(service);
      if (acknowledged.length === 5) first.child.kill('SIGKILL');
    }),
  );
  expect((await first.result).status).toBe('SIGKILL');

  // With no room for strangers left, whatever is found was there before.
  const listed = sample();
  const flags = ['--capacity', 3, '--mirror', saved(`${listed.address}\n`)];
  const second = await startDirectoryCommand(data, ...flags);
  for (const identity of acknowledged) {
    expect(await upload(second, sample({ identity, revision: 1 }))).toBe('old-revision');
  }
  const last = acknowledged.at(-1);
  expect((await find(second, last.address)).descriptor.text).toBe(last.text);
  expect((await find(second, services[0].address)).tokenKeys).toHaveLength(1);
  expect([await upload(second, sample()), await upload(second, listed)]).toEqual([
    'full',
    'stored',
  ]);
  expect((await second.stop()).status).toBe(0);
});

test('a data folder is refused while a directory runs on it, and no longer', async () => {
  const data = scratchFolder();
  const first = await startDirectoryCommand(data);
  // Twice, since one that is refused must leave the lock as it was.
  for (const _ of [1, 2]) {
    const second = startPostern(['directory', '--listen', 0, '--data', data], { node });
    await second.says(/listening|cannot/);
    expect(second.stderr).toContain(
      `cannot use the data folder ${data}: another directory is running on it (process ${first.child.pid})`,
    );
    expect((await second.result).status).toBe(1);
  }
  const service = sample();
  expect(await upload(first, service)).toBe('stored');

  await first.stop('SIGKILL');
  const next = await startDirectoryCommand(data);
  expect((await find(next, service.address)).descriptor.text).toBe(service.text);
});

test('wrong usage and wrong files are named before anything is sent', async () => {
  const gate = await startGate({ mode: 'open' });
  const { address } = sample();
  const at = ['--directory', gate.origin];
  const directory = ['directory', '--listen', 0, '--data', scratchFolder()];
  for (const [args, status, advice] of [
    [['lookup', address], 2, "required option '--directory"],
    [['lookup', 'expyuzz4wqqyqhjn.onion', ...at], 2, 'v2'],
    [['lookup', address, ...at, '--raw', '--json'], 2, 'cannot be used with'],
    [['lookup', address, '--directory', address], 1, 'with --socks'],
    [['lookup', address, ...at, '--client-auth', saved('descriptor:x25519:A')], 1, '.auth_private'],
    [['publish', saved('a secret'), ...at], 1, 'malformed'],
    [[...directory, '--tor-control', 1], 2, 'without --mirror'],
    [[...directory, '--mirror', saved(`${address}\ntypo`)], 1, 'line 2: '],
  ]) {
    expect(await run(args)).toEqual({
      status,
      stdout: '',
      stderr: expect.stringContaining(advice),
    });
  }
  expect(gate.site.sockets).toEqual([]);
});

test("a stranger's text stays text on the terminal", () => {
  const detail = '\x1b[2J\x9b\u202e\nPublished yes';
  const directories = [{ url: 'http://a/', outcome: 'failed', detail }];
  const tokenKeys = [{ key: 'a', keyClass: 'work', type: 5, notBefore: 0, notAfter: 2 ** 48 - 1 }];
  const result = { address: 'a.onion', descriptor: null, tokenKeys, directories };
  expect(asText(result)).toMatch(/^([ -~]+\n){4}$/);
  expect(asJson(result)).toMatch(/^[ -~\n]+$/);
  expect(JSON.parse(asJson(result))).toEqual(result);
});

test('a control port is given as in a torrc', () => {
  expect(['9051', 'unix:/run/tor/control', './control'].map((text) => torControl(text))).toEqual([
    { host: '127.0.0.1', port: 9051 },
    { path: '/run/tor/control' },
    { path: resolve('control') },
  ]);
  for (const text of ['', 'auto', '0', 'a.onion:9051'])
    expect(() => torControl(text)).toThrow('It must');
});
