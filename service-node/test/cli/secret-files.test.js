/** Every file that holds a secret is kept private, and read within bounds. */

import { execFileSync } from 'node:child_process';
import { chmodSync, statSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { routeOptions } from '#service/cli/options.js';
import { loadSecret } from '#service/common/secret.js';
import { exposureOf } from '#service/common/secret-file.js';
import { loadSigningKey } from '#service/common/signing-key.js';
import { readSecret } from '#service/gate/admin/files.js';
import { withIdentity } from '#service/gate/publisher/identity.js';
import { readSigners, writeSigners } from '#service/gate/publisher/signers.js';
import { readSettings } from '#service/gate/settings/sources.js';
import { readSecret as readRelaySecret } from '#service/relay/secret.js';
import { withPassword } from '#service/tor/credentials.js';
import { folderWith } from '../formats/kept.js';
import { findings } from '../gate/checkup/findings.js';
import { onionService } from '../gate/publisher/fixtures.js';
import { postern } from '../support/command.js';
import { onion } from '../support/directory.js';
import { cannotMount, smallDisk } from '../support/disk.js';
import { scratchFolder } from '../support/folder.js';

const DIGITS = 'ab'.repeat(32);
const WITH_PASSWORD = 'store = "redis://:hunter2@127.0.0.1:1"\n';

const modeOf = (path) => (statSync(path).mode & 0o777).toString(8);
const sample = (name) => () => join(folderWith(name), name);
const settingsIn = (config) => readSettings({ config }, {});

function saved(text, mode = 0o644, folder = scratchFolder()) {
  const path = join(folder, 'file');
  writeFileSync(path, text);
  chmodSync(path, mode);
  return path;
}

function watchStandardError() {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.join('');
}

test.each([
  ["a gate's or a directory's secret", sample('secret'), loadSecret],
  ['an admin or metrics secret', () => saved(DIGITS), readSecret],
  [
    "tor's password",
    () => saved('hunter2'),
    (torPasswordFile) => withPassword({ torControl: {}, torPasswordFile }),
  ],
  ['a file of signers', sample('signers.json'), readSigners],
  ['a signing key', sample('ring.key'), (path) => loadSigningKey(path, 'ring', false)],
  ["a relay's secret", sample('relay-secret'), (path) => readRelaySecret(dirname(path))],
  [
    "an onion service's key",
    () => join(onionService().folder, 'hs_ed25519_secret_key'),
    (path) => withIdentity(onion, dirname(path), () => {}),
  ],
  [
    'a file of tokens',
    () => saved(''),
    (viaTokens) => routeOptions({ via: {}, viaTokens }).takeToken(),
  ],
  ['settings with a password', () => saved(WITH_PASSWORD), settingsIn],
])('%s is tightened with a message, and has a size cap', async (_kind, make, read) => {
  const [path, said] = [make(), watchStandardError()];
  chmodSync(path, 0o666);
  await read(path);
  await read(path);
  expect(modeOf(path)).toBe('600');
  expect(said()).toBe(
    `postern: ${path} holds a secret and was open to other users, so its mode is now 600\n`,
  );
  truncateSync(path, 3 * 2 ** 20);
  await expect(read(path)).rejects.toThrow('longer than 2097152 bytes');
});

test('a file that holds no secret keeps its mode', async () => {
  const [settings, configError] = [saved('store = "redis://127.0.0.1"'), saved('root:x:0:0')];
  await settingsIn(settings);
  await expect(loadSecret(configError)).rejects.toThrow('64 hexadecimal digits');
  expect([settings, configError].map(modeOf)).toEqual(['644', '644']);
});

test('a link is followed, and a secret is read however it was saved', async () => {
  const text = `\ufeff${DIGITS}\r\n`;
  for (const bytes of [Buffer.from(text), Buffer.from(text, 'utf16le')]) {
    const [target, link] = [saved(bytes), join(scratchFolder(), 'link')];
    symlinkSync(target, link);
    expect(await readSecret(link, () => {})).toBe(DIGITS);
    expect(modeOf(target)).toBe('600');
  }
});

test('a device or a pipe without a writer is refused, and a slow pipe is read', async () => {
  await expect(loadSecret('/dev/zero')).rejects.toThrow('longer than');
  const pipe = join(scratchFolder(), 'pipe');
  execFileSync('mkfifo', ['-m', '600', pipe]);
  await expect(loadSecret(pipe)).rejects.toThrow('nothing writes to this pipe');
  const writer = await open(pipe, 'r+');
  // This keeps what is written, however late the reader comes.
  const keeper = await open(pipe, 'r');
  onTestFinished(() => keeper.close());
  setTimeout(() => writer.write(DIGITS).then(() => writer.close()), 50);
  expect(await readSecret(pipe)).toBe(DIGITS);
});

test('the longest file of signers is within the cap', async () => {
  const path = sample('signers.json')();
  chmodSync(path, 0o600);
  const signers = await readSigners(path);
  await writeSigners(path, { ...signers, secrets: Array(5000).fill(signers.secrets[0]) });
  expect((await readSigners(path)).secrets).toHaveLength(5000);
});

test.each([
  ['its own file', 7, [7, 7, 0o640], { to: 'group', mode: 0o600 }],
  ['its own read-only file', 7, [7, 9, 0o444], { to: 'others', mode: 0o400 }],
  ["root's file for its group", 7, [0, 7, 0o640], undefined],
  ["systemd's credential", 7, [0, 0, 0o440], undefined],
  ["root's file for everybody", 7, [0, 7, 0o644], { to: 'others', mode: 0o640 }],
  ['as root, a copy for Prometheus', 0, [0, 9, 0o640], undefined],
  ["as root, root's own file", 0, [0, 0, 0o640], { to: 'group', mode: 0o600 }],
])('what a process makes of %s', (_what, id, [uid, gid, mode], exposure) => {
  for (const name of ['geteuid', 'getegid']) vi.spyOn(process, name).mockReturnValue(id);
  onTestFinished(() => void vi.restoreAllMocks());
  expect(exposureOf({ uid, gid, mode, isFile: () => true })).toEqual(exposure);
});

test('postern check names what the gate would tighten, and tightens nothing', async () => {
  const data = folderWith('secret', 'signers.json');
  for (const name of ['admin-secret', 'metrics-secret', 'password']) {
    writeFileSync(join(data, name), DIGITS);
  }
  const places = `check = true\nlisten = 0\nadmin = 0\ndata = "."\nsigners = "signers.json"`;
  const tor = 'tor-control = "unix:absent"\ntor-password-file = "password"';
  const store = 'store = "unix:absent?password=hunter2"';
  const config = saved(`${places}\n${tor}\n${store}\npublish-to = "127.0.0.1:1"`, 0o644, data);
  const names = ['secret', 'admin-secret', 'metrics-secret', 'password', 'signers.json', 'file'];
  const paths = names.map((name) => join(data, name));
  for (const path of paths) chmodSync(path, 0o644);

  const { stdout } = await postern(['check', '--config', config]);
  expect(stdout.match(/(?<=^warn +secret +)\S+(?= is open to other users)/gm)).toEqual(paths);
  expect(paths.map(modeOf)).toEqual(paths.map(() => '644'));
});

describe.skipIf(cannotMount)('on a read-only mount', () => {
  test.each([
    ['444', /open to other users.*chmod 400/, /^fail .*cannot tighten it/],
    ['440', /^read$/, /^warn .*its group/],
  ])('the gate and postern check agree about mode %s', async (mode, outcome, finding) => {
    const disk = await smallDisk();
    const secretFile = saved(DIGITS, Number.parseInt(mode, 8), disk.path);
    await disk.freeze();
    expect(await loadSecret(secretFile).then(() => 'read', String)).toMatch(outcome);
    expect(await findings('secret', { secretFile })).toMatch(finding);
  });
});
