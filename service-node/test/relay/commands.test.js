/** What an operator is told who sets relays up wrongly. */

import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY_SECONDS } from '#sdk/wire/relay.js';
import { systemClock } from '#service/common/clock.js';
import { sampleIdentity } from '#service/demo/sample-descriptors.js';
import { makeCard, signCards } from '#service/relay/cards.js';
import { postern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { startRelays } from './fixtures.js';

test('a second card keeps the secret, which only its owner can read', async () => {
  const data = join(scratchFolder(), 'relay');
  const card = async (url) =>
    JSON.parse((await postern(['relay', 'card', '--data', data, '--url', url])).stdout);
  const first = await card('a.test');
  const secret = readFileSync(join(data, 'relay-secret'), 'utf8');
  expect(await card('b.test')).toMatchObject({ key: first.key, url: 'http://b.test/' });
  expect(readFileSync(join(data, 'relay-secret'), 'utf8')).toBe(secret);
  expect([data, join(data, 'relay-secret')].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o700, 0o600,
  ]);
  for (const part of secret.match(/[0-9a-f]{64}/g))
    expect(JSON.stringify(first)).not.toContain(part);
});

test('cards that would spoil a list are refused, and nothing is written', async () => {
  const [folder, now] = [scratchFolder(), systemClock()];
  const signing = { key: join(folder, 'key'), out: join(folder, 'list'), days: 30 };
  const cardOf = (url, when = now) => makeCard(scratchFolder(), { url, family: url }, when);
  const [a, b] = [await cardOf('http://a.test/'), await cardOf('http://b.test/')];
  for (const [cards, message] of [
    [[a, a], 'both name http://a.test/'],
    [
      [
        { ...a, issuer: 'x.test' },
        { ...b, directory: 'x.test' },
      ],
      'both name x.test',
    ],
    [[a, { ...b, key: '00'.repeat(32) }], 'http://b.test/ has an invalid key'],
    [[await cardOf('http://c.test/', now - 340 * DAY_SECONDS)], 'no keys for 30 days'],
    [Array(257).fill(a), '256 relays at most'],
  ]) {
    await expect(signCards(cards, signing, now)).rejects.toThrow(message);
  }
  expect([existsSync(signing.key), existsSync(signing.out)]).toEqual([false, false]);

  writeFileSync(signing.out, 'my notes');
  await expect(signCards([a], signing, now)).rejects.toThrow(signing.key);
  expect(readFileSync(signing.out, 'utf8')).toBe('my notes');
});

test('a relay does not start on terms that it cannot keep', async () => {
  const mesh = await startRelays({ issuer: { name: 'site.test', port: 1 } }, {});
  const [relay, other] = mesh.relays;
  await relay.stop();
  await expect(relay.start({ data: scratchFolder() })).rejects.toThrow(
    'postern relay card makes one',
  );
  await expect(relay.start({ signer: 'ab'.repeat(32) })).rejects.toThrow(/sign/);
  await expect(relay.start({ issuer: undefined })).rejects.toThrow('site.test: give --issuer');
  await expect(relay.start({ clock: () => 4e9 })).rejects.toThrow('it has expired');
  await mesh.sign([other.card]);
  await expect(relay.start()).rejects.toThrow("does not have this relay's card");
  await mesh.sign([{ ...relay.card, issuer: sampleIdentity().address }]);
  await expect(relay.start()).rejects.toThrow('must go through Tor, with --socks');
});

test.each([
  [['relay'], /--listen/],
  [['tokens', 'http://site.test', '--via', 'entry.test'], /names no relays: .*#relays=KEY/],
  [['tokens', 'http://site.test', '--via-tokens', 'file'], /no use without --via/],
])('%j is wrong usage', async (words, message) => {
  expect(await postern(words)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});
