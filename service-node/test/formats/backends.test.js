/** What rings and enclaves store: today's samples open, and a later format is left alone. */

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ed25519 } from '@noble/curves/ed25519.js';
import { open } from 'lmdb';
import { expect, test } from 'vitest';
import { RING_FILE } from '#sdk/wire/ring.js';
import { openFile } from '#sdk/wire/signed-file.js';
import { signRing } from '#service/directory/ring/signing.js';
import { startSealed } from '../directory/enclave/fixtures.js';
import { VECTORS } from '../support/directory.js';
import { folderWith, THEN } from './kept.js';

const SIGNER = 'ab199dca559a5b40652bbd92d11c59f93236183136acb29c3167d46113491ec8';
const members = ['a', 'b', 'c'].map((family) => ({ url: `http://${family}.example/`, family }));
const TERMS = { servers: 3, threshold: 1, syncSeconds: 15, members };

function ringFiles() {
  const folder = folderWith('ring.key', 'ring.signed');
  const [key, out] = [join(folder, 'ring.key'), join(folder, 'ring.signed')];
  return { key, out, renew: () => signRing(TERMS, { key, out, days: 1, leadMinutes: 1 }, THEN) };
}

test("a ring's list is renewed with its key", async () => {
  const { out, renew } = ringFiles();
  expect((await renew()).signer).toBe(SIGNER);
  const { lists } = openFile(RING_FILE, readFileSync(out, 'utf8'), SIGNER);
  expect(lists).toMatchObject([{ ...TERMS, until: THEN + 30 * 86_400 }, { from: THEN + 60 }]);
});

test('a newer list or key is refused', async () => {
  const { key, out, renew } = ringFiles();
  const [, secret] = readFileSync(key, 'utf8').trim().split(' ');
  const json = '{"version":2}';
  const signature = ed25519.sign(
    Buffer.from(`Postern ring v1\0${json}`),
    Buffer.from(secret, 'hex'),
  );
  const newer = `${json}\n${Buffer.from(signature).toString('hex')}\n`;
  writeFileSync(out, newer);
  await expect(renew()).rejects.toThrow('invalid version');
  writeFileSync(key, `postern-ring-key-2 ${secret}\n`);
  await expect(renew()).rejects.toThrow('newer format');
  expect(readFileSync(out, 'utf8')).toBe(newer);
});

test("an enclave's records open under the same sealing key", async () => {
  const [{ onion_address: address, text }] = VECTORS;
  const directory = await startSealed({ data: folderWith('sealed.mdb') });
  expect(await directory.served({ address })).toBe(text);
});

test('a newer sealed store is refused', async () => {
  const data = folderWith('sealed.mdb');
  const path = join(data, 'sealed.mdb');
  const root = open({ path, noSubdir: true });
  root.openDB({ name: 'meta' }).putSync('version', 2);
  await root.close();
  const before = readFileSync(path);
  await expect(startSealed({ data })).rejects.toThrow('has format 2');
  expect(readFileSync(path).equals(before)).toBe(true);
});
