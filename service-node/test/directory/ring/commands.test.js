import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseDirectory } from '#sdk/net/directory-url.js';
import { RING_FILE } from '#sdk/wire/ring.js';
import { openFile } from '#sdk/wire/signed-file.js';
import { postern, startPostern } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { ENCLAVE } from '../../support/gramine.js';

const DIGITS = 'ab'.repeat(32);
const member = (url, more = '') => `[[member]]\nurl = "${url}"\n${more}\n`;
const TWO = `servers = 2\n${member('127.0.0.1:1')}${member('127.0.0.1:2')}`;

function workspace() {
  const folder = scratchFolder();
  const [settings, key, out] = ['ring.toml', 'key', 'ring'].map((name) => join(folder, name));
  return {
    ...{ key, out },
    sign(text, ...flags) {
      writeFileSync(settings, text);
      return postern(['ring', 'sign', settings, '--key', key, '--out', out, ...flags]);
    },
    directory: (...flags) => ['directory', '--listen', 0, '--data', join(folder, 'data'), ...flags],
  };
}

const refusal = (status, words) => ({ status, stdout: '', stderr: expect.stringContaining(words) });

test('signing makes a private key, and signing again keeps the list in force for the lead time', async () => {
  const { sign, key, out } = workspace();
  const { stdout } = await sign(`\ufeff${TWO.replaceAll('\n', '\r\n')}`, '--random', DIGITS);
  const { signer, sources } = parseDirectory(stdout);
  expect(sources.map(({ port }) => port)).toEqual(['1', '2']);
  expect(statSync(key).mode & 0o777).toBe(0o600);
  const read = () => openFile(RING_FILE, readFileSync(out, 'utf8'), signer);
  const [first] = read().lists;
  expect(first).toMatchObject({ servers: 2, threshold: 1, random: DIGITS });

  expect((await sign(TWO)).stdout).toBe(stdout);
  const { issued, lists } = read();
  expect(lists[0]).toEqual(first);
  expect(lists[1].from - issued).toBeCloseTo(240 * 60, -1);
  expect(lists[1].random).not.toBe(DIGITS);

  writeFileSync(key, `postern-ring-key-1 ${DIGITS}\n`);
  expect(await sign(TWO)).toMatchObject(refusal(1, 'not signed by the key'));
  expect(read().lists).toEqual(lists);
});

test.each([
  ['servres = 2', 'line 1: unknown key "servres". Did you mean "servers"?'],
  [`threshold = 2\n${TWO}`, 'line 1: threshold must be less than servers'],
  [TWO + member('http://127.0.0.1:1/'), 'line 9: this member is listed twice'],
  [`${TWO}[[member]]\n`, 'line 8: this member has no url'],
  [
    `servers = 2\n${member('a', 'family = "x"')}${member('b', 'family = "x"')}`,
    '2 families, and there are 1',
  ],
])('a mistake in the settings is named: %#', async (text, words) => {
  expect(await workspace().sign(text)).toMatchObject(refusal(2, words));
});

test('a directory that could not serve as it is told to does not start', async () => {
  const { sign, out, directory } = workspace();
  const { signer } = parseDirectory((await sign(TWO + member(`${'a'.repeat(56)}.onion`))).stdout);
  const as = (url, ...more) => ['--ring', out, '--member', url, ...more];
  const simulated = ['--enclave', `${ENCLAVE} simulated ${out}.key`];
  for (const [flags, status, words] of [
    [['--ring', out], 2, '--ring needs --member'],
    [as('127.0.0.1:1'), 2, 'must end in #ring=KEY'],
    [as('127.0.0.1:1#ring=12'), 2, '64 hexadecimal digits'],
    [as(`127.0.0.1:1#ring=${DIGITS}`), 1, 'not signed by the key'],
    [as(`127.0.0.1:3#ring=${signer}`), 1, 'does not list http://127.0.0.1:3/'],
    [as(`127.0.0.1:1#ring=${signer}`), 1, 'needs --socks'],
    [as(`127.0.0.1:1#ring=${signer}`, ...simulated), 1, 'members have no --enclave'],
    [[...simulated, '--mirror', out], 2, 'would show the host'],
    [['--enclave', `${out}.missing`], 1, 'ENOENT'],
    [['--enclave', `${ENCLAVE} gramine ${out}`], 1, 'attestation_type'],
  ]) {
    expect(await postern(directory(...flags)), words).toMatchObject(refusal(status, words));
  }
});

test('a directory whose enclave dies says so and ends', async () => {
  const { out, directory } = workspace();
  const run = startPostern(directory('--enclave', `${ENCLAVE} simulated ${out}`));
  await run.says(/SIMULATED[\s\S]*listening/);
  const { pid } = run.child;
  process.kill(Number(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')), 'SIGKILL');
  expect(await run.result).toMatchObject(refusal(1, 'the enclave has stopped: SIGKILL'));
});
