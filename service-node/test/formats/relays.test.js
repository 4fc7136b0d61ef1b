/** What relays and their signer store: today's samples open, and a later format is left alone. */

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadHornet } from '#sdk/relay/module.js';
import { loadSigningKey } from '#service/common/signing-key.js';
import { makeCard, readCard, signCards } from '#service/relay/cards.js';
import { openRelay } from '#service/relay/relay.js';
import { parseReplayFile } from '#service/relay/replay-file.js';
import { folderWith, jsonOf, THEN } from './kept.js';

const SIGNER = '9dc5f1da9fa13b7377ce63b6a409e2330af503566c644db6fa126112e60658fb';
const HIDDEN = '5ccbe2e6f684cf0884ab7db4bfa32fec3c6914e567048f6cee03219d9ec5e5ff';
const FACTS = { url: 'http://a.example/', family: 'a' };

function relayFiles() {
  const data = folderWith(
    'relay-secret',
    'relay-replays',
    'relay.card',
    'relays.key',
    'relays.signed',
    'hidden.key',
  );
  const path = (name) => join(data, name);
  const signing = { key: path('relays.key'), out: path('relays.signed'), days: 1 };
  const listen = { host: '127.0.0.1', port: 0 };
  const settings = { data, listen, list: signing.out, signer: SIGNER, price: 1, clock: () => THEN };
  return {
    ...{ data, path },
    run: async () => (await openRelay(settings, expect.unreachable)).close(),
    renew: async () => signCards([await readCard(path('relay.card'))], signing, THEN),
    hidden: () => loadSigningKey(path('hidden.key'), 'hidden', true),
  };
}

test('a relay runs from its secret and list, and every key is as it was', async () => {
  const { data, run, renew, hidden } = relayFiles();
  await run();
  expect(await makeCard(data, FACTS, THEN)).toEqual(jsonOf('relay.card'));
  expect(await renew()).toMatchObject({ signer: SIGNER, list: { issued: THEN + 1 } });
  expect((await hidden()).publicKey).toBe(HIDDEN);
});

test('a replay filter keeps its marks, those in its receipts too', async () => {
  const { state, filter, receipts } = parseReplayFile(
    readFileSync(relayFiles().path('relay-replays')),
  );
  const hornet = await loadHornet();
  const node = new hornet.Node(Math.floor(THEN / 86_400), Buffer.alloc(32));
  node.restore(filter, receipts, THEN);
  const isNew = (byte) => node.admit(Buffer.alloc(16, byte), hornet.expiryAt(THEN), THEN);
  expect([state, ...[1, 2, 3].map(isNew)]).toEqual(['running', false, false, true]);
});

test.each([
  ['relay-replays', 'run', 'it has format 2'],
  ['relay-secret', 'run', 'newer format'],
  ['relay.card', 'renew', 'version'],
  ['relays.key', 'renew', 'newer format'],
  ['hidden.key', 'hidden', 'newer format'],
])('a newer %s is refused', async (name, use, message) => {
  const files = relayFiles();
  const path = files.path(name);
  const newer = readFileSync(path, 'latin1').replace(/(-|"version": )1\b/, '$12');
  writeFileSync(path, newer, 'latin1');
  await expect(files[use]()).rejects.toThrow(message);
  expect(readFileSync(path, 'latin1')).toBe(newer);
});
