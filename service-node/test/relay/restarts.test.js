/** What a relay passes after it was stopped, killed, or given a stale record. */

import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { platform } from '#platform';
import { entropy } from '#sdk/relay/module.js';
import { RetransmissionTimer } from '#sdk/relay/retransmission.js';
import { openRoute } from '#sdk/relay/route.js';
import { ROUTES } from '#sdk/wire/names.js';
import { systemClock } from '#service/common/clock.js';
import { makeCard } from '#service/relay/cards.js';
import { readReplayFile } from '#service/relay/replay-file.js';
import { createJournal, ReplayJournal } from '#service/relay/replay-journal.js';
import { startPostern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { until } from '../support/http.js';
import { startSite } from '../support/site.js';
import {
  answersTo,
  complete,
  echo,
  echoesOn,
  hornet,
  linkTo,
  pollOn,
  setUpBy,
  startRelayClient,
  startRelays,
} from './fixtures.js';

/** Runs `relay` as a process, which can be killed. */
async function asCommand(mesh, relay, ...flags) {
  const words = ['relay', '--listen', '127.0.0.1:0', '--data', relay.data, '--price', 1, ...flags];
  const run = startPostern([...words, '--list', mesh.file, '--signer', mesh.signer]);
  relay.port = Number((await run.says(/listening on \S+:(\d+)/))[1]);
  return run;
}

/** A session whose set-up and first packet have passed both relays. */
async function passPackets(mesh) {
  const [entry, exit] = mesh.relays;
  const identity = new hornet.Identity(entropy());
  const first = await linkTo(entry, { identity });
  const setUp = () => setUpBy([entry, exit], [entry], first, systemClock() + mesh.skew);
  const setup = setUp();
  const session = await complete(first, setup);
  const packet = pollOn(session, 1);
  first.send(packet);
  await until(() => echoesOn(session, first).includes(1));

  /** Sends both again, and then a new packet of the session. */
  return async function replay() {
    const link = await linkTo(entry, { identity });
    // The relays must first have found each other again.
    await expect
      .poll(() => link.send(setUp().packet()) ?? link.received.length, {
        interval: 1000,
        timeout: 25_000,
      })
      .toBeGreaterThan(0);
    for (const it of [setup.packet(), packet, pollOn(session, 2)]) link.send(it);
    await echo(link, await complete(link, setUp()));
    return { setups: answersTo(setup, link), echoes: echoesOn(session, link) };
  };
}

test('a first start has nothing to refuse, and after a clean stop only replays are refused', async () => {
  const mesh = await startRelays({}, {});
  const replay = await passPackets(mesh);
  for (const relay of mesh.relays) await relay.stop();
  for (const relay of mesh.relays) await relay.start();
  expect(await replay()).toEqual({ setups: 0, echoes: [2] });
  expect(mesh.relays.map(({ recovery }) => recovery)).toEqual([undefined, undefined]);
});

test('after a crash old sessions have ended, no set-up passes again, and new ones work at once', async () => {
  const mesh = await startRelays({}, {});
  for (const relay of mesh.relays) await relay.stop();
  const runs = await Promise.all(mesh.relays.map((relay) => asCommand(mesh, relay)));
  const replay = await passPackets(mesh);
  for (const run of runs) await run.stop('SIGKILL');
  for (const relay of mesh.relays) await relay.start();
  expect(mesh.relays[0].recovery).toMatch(/did not stop cleanly/);
  // What a crash has ended, a clean stop must not bring back.
  for (const relay of mesh.relays) await relay.stop();
  for (const relay of mesh.relays) await relay.start();
  expect(await replay()).toEqual({ setups: 0, echoes: [] });
});

test('a secret that has no record may have been used, whoever prints its card again', async () => {
  const mesh = await startRelays({}, {});
  const replay = await passPackets(mesh);
  for (const relay of mesh.relays) {
    await relay.stop();
    fs.rmSync(join(relay.data, 'relay-replays'));
    await makeCard(relay.data, { url: relay.url, family: relay.url }, systemClock());
    await relay.start();
    expect(relay.recovery).toMatch(/it is missing.*none is taken/);
  }
  // New sessions are taken by then, and the old one has not expired.
  mesh.skew = 600;
  expect(await replay()).toEqual({ setups: 0, echoes: [] });
});

test('a request whose session a crash has ended is carried by a new one', async () => {
  const { url } = await startSite();
  const mesh = await startRelays({}, { issuer: { name: 'site.test', port: Number(url.port) } });
  const exit = mesh.relays[1];
  await exit.stop();
  const run = await asCommand(mesh, exit, '--issuer', url.host);
  const route = openRoute({ via: mesh.via() }, () => platform.createTransport());
  onTestFinished(route.close);
  const work = new URL(ROUTES.work, 'http://site.test');
  const transport = route.connect(work);
  expect((await transport.send(work, {})).status).toBe(200);

  await run.stop('SIGKILL');
  await exit.start();
  await (await startRelayClient(mesh.via())).sessionTo(mesh.list.relays[1]);
  // In place of 20 seconds of silence.
  const timeout = vi
    .spyOn(RetransmissionTimer.prototype, 'isExhausted', 'get')
    .mockReturnValueOnce(true);
  onTestFinished(() => timeout.mockRestore());
  expect((await transport.send(work, {})).status).toBe(200);
});

test('a second relay on the same folder does not start', async () => {
  const mesh = await startRelays({});
  await expect(asCommand(mesh, mesh.relays[0])).rejects.toThrow('another relay is running on it');
});

const NOW = 1_800_000_000;

/** A journal and its node, with marks in place of packets. */
async function startJournal(options) {
  const folder = scratchFolder();
  const kept = { now: NOW, log: [], folder, path: join(folder, 'relay-replays') };
  const [clock, log] = [() => kept.now, (line) => kept.log.push(line)];
  let node;
  /** Without `stop` before it, this is a crash. */
  kept.start = async () => {
    const fresh = new hornet.Node(Math.floor(NOW / 86_400), entropy());
    const journal = await ReplayJournal.open({ folder, node: fresh, clock, log, ...options });
    onTestFinished(() => journal.isOpen && journal.close());
    [node, kept.journal] = [fresh, journal];
    return journal.recovery;
  };
  kept.stop = () => kept.journal.close();
  kept.passes = async (byte, expires = hornet.expiryAt(kept.now)) =>
    node.admit(Buffer.alloc(16, byte), expires, kept.now) && kept.journal.storeLatest();
  await createJournal(hornet, folder);
  await kept.start();
  return kept;
}

const flipped = (bytes, at) => bytes.with(at, bytes.at(at) ^ 1);

test.each([
  ['missing', ({ path }) => fs.rmSync(path)],
  ['damaged', ({ path }) => fs.writeFileSync(path, flipped(fs.readFileSync(path), 90))],
  ['damaged', ({ path }) => fs.writeFileSync(path, flipped(fs.readFileSync(path), -9))],
  ['damaged', ({ path }) => fs.renameSync(`${path}.link`, path)],
  ['a copy', ({ path }) => fs.copyFileSync(`${path}.copy`, path)],
])(
  'with a record that is %s, nothing passes that might have passed before',
  async (word, spoil) => {
    const kept = await startJournal();
    await kept.stop();
    fs.copyFileSync(kept.path, `${kept.path}.copy`);
    fs.linkSync(kept.path, `${kept.path}.link`);
    await kept.start();
    expect([await kept.passes(1), await kept.passes(2, NOW + 1200)]).toEqual([true, true]);
    spoil(kept);
    expect(await kept.start()).toMatch(new RegExp(`it is ${word}.*up to 12 minutes$`));
    await kept.stop();
    expect(await kept.start()).toMatch(/up to 12 minutes$/);
    expect([await kept.passes(1), await kept.passes(2, NOW + 1200)]).toEqual([false, false]);
    kept.now += 600;
    expect(await kept.passes(3)).toBe(true);
  },
);

test('the file keeps only so many receipts, and one that a crash cut short does no harm', async () => {
  const kept = await startJournal({ maxReceipts: 3 });
  for (const byte of [1, 2, 3, 4, 5]) await kept.passes(byte);
  expect((await readReplayFile(kept.folder)).receipts).toHaveLength(20);
  expect(fs.statSync(kept.path).mode & 0o777).toBe(0o600);
  fs.appendFileSync(kept.path, 'half');
  expect(await kept.start()).toMatch(/sessions have ended$/);
  const passed = await Promise.all([1, 4, 5, 6].map((byte) => kept.passes(byte)));
  expect(passed).toEqual([false, false, false, true]);
});

test('a relay that cannot write goes on, and leaves no stale record', async () => {
  const kept = await startJournal();
  await kept.stop();
  fs.mkdirSync(`${kept.path}.new`);
  expect(await kept.start()).toBeUndefined();
  expect(kept.log).toEqual([expect.stringMatching(/^cannot write .*relay-replays/)]);
  expect([await kept.passes(1), fs.existsSync(kept.path)]).toEqual([true, false]);
});
