// Three relays, so that every path has them all.

import { expect, test } from '@playwright/test';
import { platform } from '#platform';
import { Entry } from '#sdk/relay/entry.js';
import { loadHornet } from '#sdk/relay/module.js';
import { RelayClient } from '#sdk/relay/relay-client.js';
import { openRoute } from '#sdk/relay/route.js';
import { Session } from '#sdk/relay/session.js';
import { parseVia } from '#sdk/relay/via.js';
import { isGoingOut, isSetup } from '#sdk/wire/relay.js';
import { lookUp } from '../../sdk-ts/test/support/lookup.js';
import { startMesh } from './mesh.js';

const hornet = await loadHornet();
const undo = [];
let mesh;
test.beforeAll(async () => {
  mesh = await startMesh(3, (step) => undo.unshift(step));
});
test.afterAll(async () => {
  for (const step of undo.splice(0)) await step();
});

/** Gives a function that looks the record up, always in the same session. */
function openSession() {
  const { url, record } = mesh.directory;
  const route = openRoute({ via: mesh.via(3) }, () => platform.createTransport(mesh.socks));
  undo.unshift(route.close);
  const session = route.connect(new URL(url));
  return async () =>
    (await lookUp(record.address, { directories: [url] }, () => session)).descriptor.text;
}

test('a session outlives a clean restart of each relay on its path, with no new set-up', async () => {
  const find = openSession();
  expect(await find()).toBe(mesh.directory.record.text);
  expect((await mesh.takeTaps()).flat().some(({ bytes }) => isSetup(bytes))).toBe(true);

  for (const [at, relay] of mesh.relays.entries()) {
    await relay.run.stop('SIGTERM');
    await mesh.takeTaps();
    const [text] = await Promise.all([find(), relay.start()]);
    expect(text).toBe(mesh.directory.record.text);
    const taps = await mesh.takeTaps();
    expect(taps[at].length).toBeGreaterThan(100);
    expect(taps.flat().filter(({ bytes }) => isSetup(bytes)).length).toBe(0);
  }
});

for (const signal of ['SIGTERM', 'SIGKILL']) {
  test(`after ${signal} a relay passes no packet again, and new sessions work at once`, async () => {
    const middle = mesh.relays[1];
    await mesh.takeTaps();
    expect(await openSession()()).toBe(mesh.directory.record.text);
    const [toMiddle, fromMiddle] = await mesh.takeTaps();
    const recorded = toMiddle.map(({ bytes }) => bytes).filter(isGoingOut);
    expect(new Set(recorded.map(isSetup)).size).toBe(2);

    await middle.run.stop(signal);
    await middle.start();
    // Whoever recorded them becomes a client of the relay. Its own session comes last on the link.
    const ended = new AbortController();
    undo.unshift(() => ended.abort());
    const via = parseVia(mesh.via(3).replace(mesh.entry.host, middle.host));
    const terms = { carrier: platform.createTransport(mesh.socks), signal: ended.signal };
    const relayClient = await RelayClient.start({ ...terms, via, maxSeconds: 30 });
    const exit = relayClient.pathSelector.relayAt(new URL(mesh.exit.url));
    const entry = await Entry.open(hornet, relayClient.pathSelector.entries[0], {
      ...terms,
      maxSeconds: 30,
    });
    for (const packet of recorded) entry.send(packet);
    await Session.open({ hornet, pathSelector: relayClient.pathSelector, entry, hops: 3 }, exit);
    expect(await openSession()()).toBe(mesh.directory.record.text);

    const [, sent] = await mesh.takeTaps();
    const before = new Set(fromMiddle.map(({ bytes }) => bytes.toString('hex')));
    expect(sent.filter(({ bytes }) => before.has(bytes.toString('hex'))).length).toBe(0);
  });
}
