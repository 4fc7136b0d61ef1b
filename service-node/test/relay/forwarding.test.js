/** What running relays pass on, and what they drop. */

import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { entropy } from '#sdk/relay/module.js';
import { DAY_SECONDS, LONGEST_SESSION_SECONDS } from '#sdk/wire/relay.js';
import { systemClock } from '#service/common/clock.js';
import { readSecret } from '#service/relay/secret.js';
import { until } from '../support/http.js';
import {
  answersTo,
  complete,
  echo,
  echoesOn,
  hornet,
  linkTo,
  pollOn,
  setUpBy,
  startRelays,
} from './fixtures.js';

async function startSession(...others) {
  const mesh = await startRelays({}, {}, ...others);
  const [entry, exit] = mesh.relays;
  const identity = new hornet.Identity(entropy());
  const link = await linkTo(entry, { identity });
  const setUp = (now) => setUpBy([entry, exit], [entry], link, now);
  const setup = setUp();
  return { mesh, entry, exit, identity, link, setUp, setup, session: await complete(link, setup) };
}

test.each([
  ['common header', 2],
  ['nonce', 4],
  ['header', 100],
  ['segment', 40],
  ['payload', 1953],
])('a packet with an altered %s is dropped, and spoils nothing', async (_, at) => {
  const { link, session } = await startSession();
  const packet = pollOn(session, 1);
  link.send(packet.with(at, packet[at] ^ 1));
  await echo(link, session, 2);
  link.send(packet);
  await echo(link, session, 3);
  expect(echoesOn(session, link)).toEqual([2, 1, 3]);
});

test('a replay is dropped', async () => {
  const { link, setUp, setup, session } = await startSession();
  const packet = pollOn(session, 1);
  for (const copy of [setup.packet(), packet, packet]) link.send(copy);
  await complete(link, setUp());
  expect([answersTo(setup, link), echoesOn(session, link)]).toEqual([1, [1]]);
});

test('an expired session is dropped', async () => {
  const { mesh, link, setUp, session } = await startSession();
  await echo(link, session, 1);
  mesh.skew = LONGEST_SESSION_SECONDS;
  link.send(pollOn(session, 2));
  await complete(link, setUp(systemClock() + mesh.skew));
  expect(echoesOn(session, link)).toEqual([1]);
});

test('nothing is routed through a client', async () => {
  const { entry, exit, link, setUp } = await startSession();
  const other = await linkTo(entry);
  link.send(setUpBy([entry, { ...exit, id: other.id }], [entry], link).packet());
  await complete(link, setUp());
  await complete(other, setUpBy([entry, exit], [entry], other));
  expect(other.received).toHaveLength(1);
});

test('a relay that leaves the list gets nothing more, and no older or forged list brings it back', async () => {
  const { mesh, entry, exit, link, setUp } = await startSession({});
  const third = mesh.relays[2];
  const byThird = () => setUpBy([entry, third, exit], [entry], link);
  await complete(link, byThird());
  const older = readFileSync(mesh.file, 'utf8');
  await mesh.sign([entry.card, exit.card]);
  await third.says(/does not have this relay's card/);
  const newer = readFileSync(mesh.file, 'utf8');
  await until(async () => (await (await fetch(`${entry.url}relay/1/list`)).text()) === newer);

  writeFileSync(mesh.file, older);
  await entry.says(/older than the list in use/);
  writeFileSync(mesh.file, older.replace(/"issued":1/, '"issued":2'));
  await entry.says(/sign/);
  const refused = byThird();
  link.send(refused.packet());
  for (let round = 0; round < 3; round++) await complete(link, setUp());
  expect(answersTo(refused, link)).toBe(0);
});

test('each day replaces the stored seed, and sessions go on', async () => {
  const { mesh, entry, link, setUp } = await startSession();
  const before = await readSecret(entry.data);
  mesh.skew = (before.day + 1.5) * DAY_SECONDS - systemClock();
  await until(async () => (await readSecret(entry.data)).day > before.day);
  const seed = hornet.nextSeed(before.seed);
  expect(await readSecret(entry.data)).toEqual({ ...before, day: before.day + 1, seed });
  expect(statSync(join(entry.data, 'relay-secret')).mode & 0o777).toBe(0o600);
  await echo(link, await complete(link, setUp(systemClock() + mesh.skew)));
});

test('an expired list ends forwarding until it is renewed, and leaves the secret alone', async () => {
  const { mesh, entry, exit, link } = await startSession();
  const before = await readSecret(entry.data);
  mesh.skew = 31 * DAY_SECONDS;
  await until(() => !link.isOpen);
  await expect(linkTo(entry)).rejects.toThrow('the list has expired');
  expect(await readSecret(entry.data)).toEqual(before);

  await mesh.sign(undefined, 40);
  for (const { data } of [entry, exit])
    await until(async () => (await readSecret(data)).day > before.day);
  const renewed = await linkTo(entry);
  await complete(renewed, setUpBy([entry, exit], [entry], renewed, systemClock() + mesh.skew));
});
