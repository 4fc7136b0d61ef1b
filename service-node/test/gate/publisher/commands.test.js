/** `postern certify`, and the flags with which `postern gate` publishes. */

import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toBase64url } from '#sdk/wire/bytes.js';
import { systemClock } from '#service/common/clock.js';
import { sampleDescriptor } from '#service/demo/sample-descriptors.js';
import { gateArguments, postern, startGateCommand } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { deadSite } from '../../support/site.js';
import { keysOf } from '../../support/tokens.js';
import { scriptedTor } from '../../tor/scripted-tor.js';
import { onionService, sharedDirectory } from './fixtures.js';

const { startServer, find } = await sharedDirectory(systemClock);

const certify = ({ folder }, out, ...flags) =>
  postern(['certify', '--onion-keys', folder, '--out', out, ...flags]);

/** A control port that answers HSFETCH with `text`. */
async function torWith(text) {
  const tor = await scriptedTor((line, socket) => {
    const [keyword, name] = line.split(' ');
    if (keyword === 'PROTOCOLINFO') {
      socket.write(`250-AUTH METHODS=SAFECOOKIE COOKIEFILE="${tor.options.cookieFile}"\r\n`);
    }
    socket.write('250 OK\r\n');
    if (keyword !== 'HSFETCH') return;
    const block = text.replaceAll('\n', '\r\n');
    socket.write(`650+HS_DESC_CONTENT ${name} key $relay\r\n${block}.\r\n650 OK\r\n`);
  });
  return tor.options.address.port;
}

test('a gate publishes its keys and descriptor with no more than certify gave it', async () => {
  const [service, out] = [onionService(), join(scratchFolder(), 'signers.json')];
  expect(await certify(service, out)).toEqual({
    status: 0,
    stdout: expect.stringMatching(`^${service.address} is certified until .* 12:00 UTC\n$`),
    stderr: '',
  });
  expect(statSync(out).mode & 0o777).toBe(0o600);
  const stored = JSON.parse(readFileSync(out, 'utf8'));
  expect(stored).toMatchObject({ version: 1, address: service.address, 'period-minutes': 1440 });
  expect(stored.signers).toHaveLength(32);
  rmSync(service.folder, { recursive: true });

  const { text } = sampleDescriptor({ identity: service });
  const flags = ['--publish-to', (await startServer()).url, '--signers', out];
  const gate = await startGateCommand({ flags: [...flags, '--tor-control', await torWith(text)] });
  const keys = (await keysOf(gate, service.address)).map(({ publicKey }) => ({
    key: toBase64url(publicKey),
  }));
  await expect
    .poll(() => find(service), { timeout: 50_000, interval: 500 })
    .toMatchObject({
      descriptor: { text },
      tokenKeys: expect.arrayContaining(keys.map((key) => expect.objectContaining(key))),
    });
  const stderr = expect.stringMatching(/^postern: gate listening .*\n$/);
  expect(await gate.stop()).toEqual({ status: 0, stdout: '', stderr });
});

test.each([
  ['some other file', 'secret words', /not a file that postern certify wrote/],
  ['a newer format', '{"version":2}', /newer version/],
  [
    "another service's signers",
    JSON.stringify({
      version: 1,
      address: `${'a'.repeat(56)}.onion`,
      'period-minutes': 1,
      'first-period': 1,
      signers: [],
    }),
    /another address/,
  ],
])('certify leaves %s untouched', async (_what, text, why) => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'out'), text);
  const { status, stderr } = await certify(onionService(), join(folder, 'out'));
  expect([status, stderr]).toEqual([1, expect.stringMatching(why)]);
  expect(stderr).not.toContain('secret words');
  expect([readdirSync(folder), readFileSync(join(folder, 'out'), 'utf8')]).toEqual([['out'], text]);
});

test('certify refuses a file that is no identity key', async () => {
  const [service, out] = [onionService(), join(scratchFolder(), 'out')];
  writeFileSync(join(service.folder, 'hs_ed25519_secret_key'), Buffer.alloc(96));
  const stderr = expect.stringMatching(/is not the secret key of a v3 onion service\n$/);
  expect(await certify(service, out)).toEqual({ status: 1, stdout: '', stderr });
  expect(existsSync(out)).toBe(false);
});

test.each([
  ['--onion-keys KEYS', 2, '--onion-keys has no use without --publish-to'],
  ['--publish-to LOCAL', 2, 'needs --onion-keys or --signers'],
  ['--publish-to LOCAL --onion-keys KEYS --signers KEYS', 2, 'cannot be used with'],
  ['--publish-to LOCAL --publish-to 127.0.0.1.invalid --onion-keys KEYS', 2, 'needs --socks'],
  ['--publish-to LOCAL --onion-keys KEYS --socks nonsense', 2, 'HOST:PORT'],
  ['--publish-to LOCAL --onion-keys KEYS/none', 1, "cannot read the onion service's key"],
])('a gate with "%s" exits with %i and says: %s', async (line, status, advice) => {
  const [to, { folder }] = [await startServer(), onionService()];
  const flags = line.split(' ').map((it) => it.replace('LOCAL', to.url).replace('KEYS', folder));
  const usual = gateArguments({ site: await deadSite(), data: scratchFolder() });
  const stderr = expect.stringContaining(advice);
  expect(await postern([...usual, ...flags])).toEqual({ status, stdout: '', stderr });
  expect(to.paths).toEqual([]);
});
