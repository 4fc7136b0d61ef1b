/** Onionbalance's keys as people keep them, and a backend that must not sign in the front's place. */

import { createHash, generateKeyPairSync } from 'node:crypto';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ed25519 } from '@noble/curves/ed25519.js';
import { base32 } from '@scure/base';
import { expect, test } from 'vitest';
import { loadOnion } from '#sdk/onion/module.js';
import { systemClock } from '#service/common/clock.js';
import { sampleDescriptor } from '#service/demo/sample-descriptors.js';
import { impliedSite } from '#service/gate/listeners.js';
import { addressOfKeys } from '#service/gate/publisher/identity.js';
import { requireServed } from '#service/gate/publisher/served.js';
import { signersFromFile } from '#service/gate/publisher/signer-provider.js';
import { certify, writeSigners } from '#service/gate/publisher/signers.js';
import { gateArguments, postern, startGateCommand } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { deadSite } from '../../support/site.js';
import { OFFLINE_LINES } from '../../tor/offline-tor.js';
import { scriptedTor } from '../../tor/scripted-tor.js';
import { onionService, sharedDirectory } from './fixtures.js';

const onion = await loadOnion();
const { startServer, find } = await sharedDirectory(systemClock);
const PKCS8 = { type: 'pkcs8', format: 'pem' };
const PERIODS = { first: 1, last: 2, minutes: 1440 };

const { privateKey, publicKey } = generateKeyPairSync('ed25519');
const PEM = privateKey.export(PKCS8);
const FRONT = addressOf(Buffer.from(publicKey.export({ format: 'jwk' }).x, 'base64url'));
const SEED = Buffer.from(privateKey.export({ format: 'jwk' }).d, 'base64url');
const { head, prefix } = ed25519.utils.getExtendedPublicKey(SEED);
const TOR_KEY = Buffer.concat([Buffer.from('== ed25519v1-secret: type0 ==\0\0\0'), head, prefix]);

function addressOf(key) {
  const version = Buffer.of(3);
  const sum = createHash('sha3-256').update('.onion checksum').update(key).update(version).digest();
  return `${base32.encode(Buffer.concat([key, sum.subarray(0, 2), version])).toLowerCase()}.onion`;
}

function saved(content, name = 'front.key', folder = scratchFolder()) {
  writeFileSync(join(folder, name), content, { mode: 0o600 });
  return join(folder, name);
}

test.each([
  ['as it was made', PEM],
  ['with CRLF and a byte order mark', `\ufeff${PEM.replaceAll('\n', '\r\n')}`],
  ['as UTF-16', Buffer.from(`\ufeff${PEM}`, 'utf16le')],
  ['indented below a note', `# the front\n${PEM.replace(/^/gm, '    ')}`],
  ['on one line', PEM.replaceAll('\n', ' ').trim()],
  ['as JSON', JSON.stringify({ key: PEM })],
  ['after its public key', publicKey.export({ type: 'spki', format: 'pem' }) + PEM],
  ["in tor's format", TOR_KEY],
])('a key that was saved %s gives the same signers', async (_how, content) => {
  const signers = await certify(onion, saved(content), PERIODS);
  expect(signers.address).toBe(FRONT);
  expect(signers).toEqual(await certify(onion, saved(TOR_KEY), PERIODS));
});

const other = (...kind) => generateKeyPairSync(...kind).privateKey;
const rsa = other('rsa', { modulusLength: 1024 });

test.each([
  [/RSA, as v2 onion services had/, rsa.export({ type: 'pkcs1', format: 'pem' })],
  [/RSA, as v2/, rsa.export(PKCS8)],
  [/X25519, and not for Ed25519/, other('x25519').export(PKCS8)],
  [/passphrase/, privateKey.export({ ...PKCS8, cipher: 'aes-128-cbc', passphrase: 'word' })],
  [/holds a public key/, publicKey.export({ type: 'spki', format: 'pem' })],
  [/is the public key/, Buffer.from('== ed25519v1-public: type0 =='.padEnd(64, '\0'))],
  [/begins "OPENSSH PRIVATE KEY"/, PEM.replaceAll('PRIVATE', 'OPENSSH PRIVATE')],
  [/several private keys/, PEM + PEM],
  [/cut short/, PEM.slice(0, 70)],
  [/damaged/, PEM.replace(/\n(.{30})./, '\n$1')],
  [/97 bytes.*binary/, Buffer.concat([TOR_KEY, Buffer.from('\n')])],
  [/settings of Onionbalance/, 'services:\n- key: front.key\n'],
])('what is no such key is refused with %s', async (cause, content) => {
  const { message } = await addressOfKeys(saved(content)).catch((error) => error);
  expect(message).toMatch(cause);
  expect(message).not.toContain(PEM.split('\n')[1].slice(22, 30));
});

test("Onionbalance's folder will do, if it holds one key", async () => {
  const folder = scratchFolder();
  saved(PEM, 'a.key', folder);
  saved('services: []', 'config.yaml', folder);
  expect(await addressOfKeys(folder)).toBe(FRONT);
  saved(PEM, 'b.key', folder);
  await expect(addressOfKeys(folder)).rejects.toThrow('holds 2 keys: name one');
});

function backend() {
  const service = onionService();
  saved(`MasterOnionAddress ${FRONT}\n`, 'ob_config', service.folder);
  saved(`${service.address}\n`, 'hostname', service.folder);
  return service;
}

test("a backend's key certifies nothing, and starts no gate that publishes", async () => {
  const [{ folder }, to, out] = [backend(), await startServer(), join(scratchFolder(), 'out')];
  const gate = gateArguments({ site: await deadSite(), data: scratchFolder() });
  for (const args of [
    ['certify', '--out', out, '--onion-keys', folder],
    ['certify', '--out', out, '--onion-keys', join(folder, 'hs_ed25519_secret_key')],
    [...gate, '--publish-to', to.url, '--onion-keys', folder],
  ]) {
    const stderr = expect.stringContaining(`is an Onionbalance backend of ${FRONT}`);
    expect(await postern(args)).toEqual({ status: 1, stdout: '', stderr });
  }
  expect([existsSync(out), to.paths]).toEqual([false, []]);
});

test('a gate signs only for the address that it serves', async () => {
  const { address, folder: ownKeys } = backend();
  await expect(requireServed(FRONT, { ownKeys })).resolves.toBeUndefined();
  await expect(requireServed(address, { ownKeys })).rejects.toThrow('this Onionbalance backend');
  const gate = gateArguments({ site: await deadSite(), data: scratchFolder() });
  const flags = ['--publish-to', (await startServer()).url, '--onion-keys', saved(PEM)];
  expect(await postern([...gate, ...flags, '--site', address])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`serves ${address}, but would sign for ${FRONT}`),
  });
});

test('a key file implies the name, and an ob_config needs its line for the own tor', async () => {
  expect(await impliedSite({ onionKeys: saved(PEM) })).toBe(FRONT);
  const data = scratchFolder();
  cpSync(backend().folder, join(data, 'onion'), { recursive: true });
  const flags = ['--onion', '--torrc-extra', saved(OFFLINE_LINES, 'extra'), '--data', data];
  const { status, stderr } = await postern([
    'gate',
    '--upstream',
    (await deadSite()).url,
    ...flags,
  ]);
  expect([status, stderr]).toEqual([1, expect.stringContaining('OnionbalanceInstance 1" in')]);
});

test("signers that are replaced by another address's are not used", async () => {
  const [path, swapped] = ['signers', 'swapped'].map((name) => join(scratchFolder(), name));
  await writeSigners(path, await certify(onion, saved(PEM), PERIODS));
  await writeSigners(swapped, await certify(onion, onionService().folder, PERIODS));
  const signers = await signersFromFile(onion, path, PERIODS.minutes);
  writeFileSync(path, readFileSync(swapped));
  await expect(signers.signerFor(1)).rejects.toThrow(`not of ${FRONT}`);
});

test("a patched tor that does not host the front is asked for the network's descriptor", async () => {
  const front = { address: FRONT, expandedKey: TOR_KEY.subarray(32) };
  const { text } = sampleDescriptor({ identity: front });
  const tor = await scriptedTor((line, socket) => {
    const [keyword, name] = line.split(' ');
    if (name?.startsWith('hs/service/descs/')) return socket.write('551 No such service\r\n');
    if (name === 'info/names') socket.write('250+info/names=\r\nhs/service/descs/*\r\n.\r\n');
    if (keyword === 'PROTOCOLINFO') {
      socket.write(`250-AUTH METHODS=SAFECOOKIE COOKIEFILE="${tor.options.cookieFile}"\r\n`);
    }
    socket.write('250 OK\r\n');
    if (keyword !== 'HSFETCH') return;
    const block = text.replaceAll('\n', '\r\n');
    socket.write(`650+HS_DESC_CONTENT ${name} key $relay\r\n${block}.\r\n650 OK\r\n`);
  });
  const flags = ['--publish-to', (await startServer()).url, '--onion-keys', saved(PEM)];
  await startGateCommand({ flags: [...flags, '--tor-control', tor.options.address.port] });
  await expect
    .poll(() => find(front), { timeout: 50_000, interval: 500 })
    .toMatchObject({ descriptor: { text }, tokenKeys: expect.any(Array) });
  expect(tor.heard).toContain(`GETINFO hs/service/descs/${FRONT.slice(0, 56)}`);
});
