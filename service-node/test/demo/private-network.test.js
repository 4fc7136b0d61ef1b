// How a start fails, with shell scripts in tor's place. The end-to-end tests start the real thing.
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { startPrivateNetwork } from '#service/demo/tor-network/private-network.js';

const services = { site: { target: '127.0.0.1:8080' } };
const GENCERT = `for last; do :; done; echo fingerprint ${'A'.repeat(40)} > "$last"`;
let folder;

const install = (name, script) =>
  writeFile(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
const leftovers = () => readdir(join(folder, 'temporary files'));

beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), 'postern-test-'));
  await mkdir(join(folder, 'temporary files'));
  vi.stubEnv('PATH', folder);
  vi.stubEnv('TMPDIR', join(folder, 'temporary files'));
});

afterEach(async () => {
  vi.unstubAllEnvs();
  await rm(folder, { recursive: true });
});

test('says how to install tor when it is missing', async () => {
  await expect(startPrivateNetwork({ services })).rejects.toMatchObject({
    code: 'tor_missing',
    message: expect.stringContaining('apt install tor'),
  });
  expect(await leftovers()).toEqual([]);
});

test('quotes the last words of a tor that exits', async () => {
  await install('tor-gencert', GENCERT);
  await install('tor', 'echo "[err] Reading config failed"; exit 3');
  await expect(startPrivateNetwork({ services })).rejects.toMatchObject({
    code: 'tor_exited',
    message: 'tor (authority) exited with status 3\n[err] Reading config failed',
  });
  expect(await leftovers()).toEqual([]);
});

test('names the step at which it ran out of time', async () => {
  await install('tor-gencert', 'exec /bin/sleep 60');
  await expect(startPrivateNetwork({ services, timeoutMs: 50 })).rejects.toMatchObject({
    code: 'tor_timeout',
    message: expect.stringContaining('still starting a directory authority'),
  });
  expect(await leftovers()).toEqual([]);
});

test('an aborted start leaves no process and no file', async () => {
  await install('tor-gencert', GENCERT);
  await install('tor', 'echo $$ > "$PATH/pid"; exec /bin/sleep 60');
  const controller = new AbortController();
  const start = startPrivateNetwork({ services, signal: controller.signal });
  const readPid = async () => Number(await readFile(join(folder, 'pid'), 'utf8'));
  const pid = await vi.waitUntil(() => readPid().catch(() => 0), { timeout: 50_000 });
  controller.abort(new Error('changed my mind'));
  await expect(start).rejects.toThrow('changed my mind');
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  expect(await leftovers()).toEqual([]);
});

test('refuses bad services before it looks for tor', async () => {
  await expect(startPrivateNetwork({ services: {} })).rejects.toThrow('at least one onion service');
  const remote = { site: { target: 'example.org:80' } };
  await expect(startPrivateNetwork({ services: remote })).rejects.toThrow('127.0.0.1:PORT');
});
