// Tor with the patches of tor-patches/, at either end and at both, on a private network.

import { randomBytes } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@playwright/test';
import { lookup } from '#sdk/lookup/index.js';
import { compactToken } from '#sdk/wire/compact-token.js';
import { parseToken } from '#sdk/wire/token.js';
import { TorControl } from '#service/tor/control.js';
import { ownDescriptors, storeDescriptor } from '#service/tor/hooks.js';
import { runPostern } from '../../dist/e2e/support/command.js';
import {
  connectThrough,
  joinPatchedTor,
  PATCHED_TOR,
  supplyIntroductions,
} from '../../dist/e2e/support/patched-tor.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { curl, GREETING, startFixtures } from './fixtures.js';

skipWithout(test, 'tor', 'curl');
test.skip(PATCHED_TOR === '', 'there is no patched tor: see tor-patches/build.sh');
test.describe.configure({ mode: 'serial' });

const CURL_PROXY_FAILED = 97;
const undo = [];
/** The addresses that the visitor's tor has asked an HSDir for. */
const askedHsDirs = [];
/** When the patched service's tor began each rendezvous circuit, by its number. */
const launches = new Map();
/** What the stranger's next introductions carry. */
const carried = [];
let fixtures;
let onions;
let proxyPort;
let tokens;

const eventually = (read) => expect.poll(read, { intervals: [250] });
const bare = (onion) => onion.replace('.onion', '');
const introductions = () => fixtures.patched.metric('tor_hs_intro_num_total');
const rendezvous = async () => [
  await fixtures.patched.metric('tor_hs_rdv_num_total'),
  launches.size,
];
const walletFile = (onion) => join(fixtures.folder, 'wallets', `${onion}.json`);
const balance = async (onion) =>
  JSON.parse(await readFile(walletFile(onion), 'utf8').catch(() => '{"purses":[]}')).purses.flatMap(
    (purse) => purse.tokens,
  ).length;

test.beforeAll(async () => {
  fixtures = await startFixtures((step) => undo.unshift(step));
  ({ onions } = fixtures);
  await fixtures.visitor.control.subscribe('HS_DESC', ([{ text }]) => {
    const [, action, address] = text.split(' ');
    if (action === 'REQUESTED') askedHsDirs.push(`${address}.onion`);
  });
  for (const event of ['CIRC', 'CIRC_MINOR']) {
    await fixtures.patched.control.subscribe(event, ([{ text }]) => {
      const id = text.split(' ')[1];
      const isNew = / PURPOSE=HS_SERVICE_REND /.test(text) && !launches.has(id);
      if (isNew) launches.set(id, Date.now());
    });
  }
  await supplyIntroductions(fixtures.stranger, () => carried.shift());
  const directories = [fixtures.directoryOrigin];
  for (const name of ['unlisted', 'patched', 'stock']) {
    const isPublished = async () => (await lookup(onions[name], { directories })).published;
    await eventually(isPublished).toBe(true);
  }
});

test.afterAll(async () => {
  for (const step of undo) await step();
});

/** Resolves once the service's tor has had the introduction, to a function that gives it up. */
async function introduce(socksPort, data) {
  const [before, attempt] = [await introductions(), new AbortController()];
  if (data) carried.push(data);
  connectThrough(socksPort, onions.patched, attempt.signal).catch(() => {});
  await eventually(introductions).toBeGreaterThan(before);
  return () => attempt.abort();
}

async function controllerOf({ controlAddress }) {
  const [host, port] = controlAddress.split(':');
  const control = await TorControl.connect({ address: { host, port: Number(port) } });
  undo.unshift(() => control.close());
  return control;
}

test('curl reaches a service that only a directory knows, and no HSDir is asked for it', async () => {
  await eventually(fixtures.unlistedGate.output).toContain('checking tokens in introductions');
  proxyPort = await fixtures.startProxy();
  expect(await curl(proxyPort, `www.${onions.unlisted}`)).toBe(GREETING);
  expect(new Set(askedHsDirs), 'only for the directory').toEqual(new Set([onions.directory]));
  expect(await curl(fixtures.network.socksPort, onions.unlisted), 'relays lack it').toBe(
    CURL_PROXY_FAILED,
  );

  // A new identity empties tor's cache.
  await fixtures.visitor.control.command('SIGNAL NEWNYM');
  const held = `hs/client/desc/id/${bare(onions.unlisted)}`;
  await eventually(() => fixtures.visitor.control.getInfo(held).catch(() => 'none')).toBe('none');
  expect(await curl(proxyPort, onions.unlisted)).toBe(GREETING);
  expect(askedHsDirs).not.toContain(onions.unlisted);
});

test('a service gives the descriptors of both periods, and a client checks what it is given', async () => {
  const both = () => ownDescriptors(fixtures.patched.control, onions.patched);
  await eventually(async () => (await both()).length).toBe(2);
  const { control } = fixtures.stranger;
  const storeAll = async (address, change = (text) => text) =>
    Promise.all((await both()).map((text) => storeDescriptor(control, address, change(text))));

  expect(await storeAll(onions.stock), "another's").toEqual([false, false]);
  const altered = (text) => text.replace(/^revision-counter /m, '$&1');
  expect(await storeAll(onions.patched, altered)).toEqual([false, false]);
  expect((await storeAll(onions.patched)).sort(), 'one is current').toEqual([false, true]);
  await expect(control.command('HSSTORE nonsense', 'x')).rejects.toMatchObject({ status: 513 });
});

test("the proxy keeps SOCKS credentials, so that one user's streams alone share a circuit", async () => {
  const circuitsOf = { alice: new Set(), bob: new Set() };
  const unsubscribe = await fixtures.visitor.control.subscribe('STREAM', ([{ text }]) => {
    const [, circuit, user] = / SUCCEEDED (\d+) .*SOCKS_USERNAME="(alice|bob)"/.exec(text) ?? [];
    circuitsOf[user]?.add(circuit);
  });
  for (const user of ['alice', 'bob', 'alice']) {
    expect(await curl(proxyPort, onions.unlisted, { user })).toBe(GREETING);
  }
  await unsubscribe();
  expect([circuitsOf.alice.size, circuitsOf.bob.size]).toEqual([1, 1]);
  expect(circuitsOf.alice).not.toEqual(circuitsOf.bob);
});

test('the proxy falls back to an HSDir only when told to, and refuses a tor that would', async () => {
  const { control } = fixtures.network.service;
  const uploads = [];
  const unsubscribe = await control.subscribe('HS_DESC', ([{ text }]) => uploads.push(text));
  const [{ text }] = await control.command(
    `ADD_ONION NEW:BEST Flags=DiscardPK Port=80,${new URL(fixtures.directoryOrigin).host}`,
  );
  const name = text.replace('ServiceID=', '');
  const count = (action) => uploads.filter((it) => it.includes(` ${action} ${name}`)).length;
  await eventually(() => count('UPLOADED') > 0 && count('UPLOADED') === count('UPLOAD')).toBe(true);
  await unsubscribe();

  expect(await curl(proxyPort, `${name}.onion`)).toBe(CURL_PROXY_FAILED);
  expect(fixtures.proxy.output()).toContain('no directory has a current descriptor');
  expect(fixtures.proxy.output()).not.toContain(name);
  expect(askedHsDirs).not.toContain(`${name}.onion`);

  proxyPort = await fixtures.startProxy('--hsdir-fallback');
  expect(await curl(proxyPort, `${name}.onion`)).toEqual(expect.any(String));
  expect(askedHsDirs).toContain(`${name}.onion`);

  const refusalBy = (address) =>
    runPostern('proxy', '--tor-control', address, '--directory', onions.directory).catch(
      (it) => it,
    );
  expect(await refusalBy(fixtures.stranger.controlAddress)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('add "FetchHidServDescriptors 0"'),
  });
  expect(await refusalBy(`${fixtures.network.client.controlPort}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('tor-patches/build.sh'),
  });
});

test('on a calm day, every mix of stock and patched client and service connects', async () => {
  const earning = [onions.patched, onions.stock].flatMap((onion) => ['--earn', onion]);
  earning.push('--data', join(fixtures.folder, 'wallets'));
  // The stock service publishes no keys.
  proxyPort = await fixtures.startProxy(...earning, '--unchecked-keys');
  for (const onion of [onions.patched, onions.stock])
    await eventually(() => balance(onion)).toBe(16);
  expect((await stat(walletFile(onions.patched))).mode & 0o777).toBe(0o600);

  for (const port of [fixtures.network.socksPort, fixtures.stranger.socksPort, proxyPort]) {
    for (const onion of [onions.stock, onions.patched]) {
      expect(await curl(port, onion)).toBe(GREETING);
    }
  }
  expect(await balance(onions.stock), 'a token went, and was ignored').toBe(15);
  expect((await fixtures.status('stock')).tokensSpent.work).toBe(0);
  expect(fixtures.stockGate.output()).not.toContain('introductions');
  expect((await fixtures.status()).introductions.admitted).toBe(1);
  expect(askedHsDirs).not.toContain(onions.patched);

  proxyPort = await fixtures.startProxy(...earning);
  expect(await curl(proxyPort, onions.stock)).toBe(GREETING);
  expect(await balance(onions.stock), 'none goes under a key that is not confirmed').toBe(15);

  const socks = ['--socks', `${fixtures.network.socksPort}`];
  const { stdout } = await runPostern('tokens', onions.patched, '--count', '4', ...socks);
  tokens = stdout.trim().split('\n');
});

const compact = (token) => compactToken(parseToken(Buffer.from(token, 'base64url')));

test('under siege at rate 0, only a fresh and genuine token causes a rendezvous circuit', async () => {
  await fixtures.startGate('--mode', 'siege', '--intro-rate', '0');
  const [first, second] = tokens;
  carried.push(compact(first));
  expect(await curl(fixtures.stranger.socksPort, onions.patched), 'no second token').toBe(GREETING);
  const spendInHeader = async (token) => {
    const socket = await connectThrough(proxyPort, onions.patched, AbortSignal.timeout(60_000));
    const lines = ['POST /.well-known/postern/pass HTTP/1.1', `Host: ${onions.patched}`];
    socket.write([...lines, `Postern-Token: ${token}`, 'Connection: close', '', ''].join('\r\n'));
    return (await socket.toArray()).join('');
  };
  expect(await spendInHeader(first), 'one spent set').toMatch(/postern-refusal: token-spent/i);
  expect(await spendInHeader(second)).toMatch(/^HTTP\/1\.1 204/);

  const before = await rendezvous();
  const forged = Buffer.concat([compact(tokens[2]).subarray(0, 35), randomBytes(64)]);
  const giveUps = [
    await introduce(fixtures.network.socksPort),
    await introduce(fixtures.stranger.socksPort),
  ];
  for (const data of [forged, compact(first), compact(second), randomBytes(128)]) {
    giveUps.push(await introduce(fixtures.stranger.socksPort, data));
  }
  await eventually(async () => (await fixtures.status()).introductions.refused).toBe(4);
  expect(await rendezvous()).toEqual(before);

  expect(await curl(proxyPort, onions.patched), 'a holder').toBe(GREETING);
  expect(await rendezvous()).toEqual(before.map((count) => count + 1));
  for (const giveUp of giveUps) giveUp();
});

test('a gate that hangs does not open the way: what waits for it times out as unverified', async () => {
  const [before, watcher] = [await rendezvous(), await controllerOf(fixtures.patched)];
  const shown = [];
  await watcher.subscribe('HS_INTRO_RECV', ([{ text }]) => shown.push(text.split(' ')[2]));
  process.kill(fixtures.gate.pid, 'SIGSTOP');
  try {
    const giveUp = await introduce(fixtures.stranger.socksPort, compact(tokens[2]));
    await sleep(7500);
    giveUp();
    const late = watcher.command(`HSINTROVERDICT ${bare(onions.patched)} ${shown[0]} ADMIT`);
    await expect(late).rejects.toMatchObject({ status: 552 });
    expect([shown.length, await rendezvous()]).toEqual([1, before]);
  } finally {
    process.kill(fixtures.gate.pid, 'SIGCONT');
    watcher.close();
  }
});

test('what times out shares the small rate, and a controller that stops renewing is shown no more', async () => {
  await fixtures.gate.stop();
  const [control, shown] = [await controllerOf(fixtures.patched), []];
  await control.subscribe('HS_INTRO_RECV', () => shown.push(Date.now()));
  await control.command(`HSINTROFILTER ${bare(onions.patched)} 1`);
  const [renewed, before] = [Date.now(), launches.size];
  const giveUp = await introduce(fixtures.stranger.socksPort, randomBytes(99));
  await eventually(() => launches.size).toBeGreaterThan(before);
  giveUp();
  expect([...launches.values()].at(-1) - shown[0]).toBeGreaterThan(4000);

  await sleep(renewed + 12_500 - Date.now());
  // If the stream gave up before its rendezvous was done, the next would use that and not introduce.
  const circuits = await fixtures.stranger.control.getInfo('circuit-status');
  for (const [, id] of circuits.matchAll(/^(\d+) .* PURPOSE=HS_CLIENT_REND /gm)) {
    await fixtures.stranger.control.command(`CLOSECIRCUIT ${id}`);
  }
  const shownBefore = shown.length;
  (await introduce(fixtures.stranger.socksPort, randomBytes(99)))();
  expect(shown).toHaveLength(shownBefore);
  control.close();
});

test('newcomers share the small rate, and can earn a token through it', async () => {
  await fixtures.startGate('--mode', 'siege', '--intro-rate', '2');
  launches.clear();
  const answers = await Promise.all(
    Array.from({ length: 10 }, () => curl(fixtures.network.socksPort, onions.patched)),
  );
  for (const answer of answers) expect(answer).toContain('asks for a token');
  const times = [...launches.values()];
  // Five of tor's seconds, of which the first and the last may be only just touched.
  expect(times.at(-1) - times[0]).toBeGreaterThan(2500);

  const socks = ['--socks', `${fixtures.network.socksPort}`];
  expect((await runPostern('fetch', onions.patched, ...socks)).stdout).toBe(GREETING);
});

/** A client that does tor's proof of work, as one does for an introduction point that has failed it. */
async function joinWorkingClient(next) {
  const client = await joinPatchedTor(fixtures.network, []);
  undo.unshift(client.stop);
  const { control } = client;
  const failed = new Set();
  await control.subscribe('HS_INTRO_SEND', async ([{ text }]) => {
    const id = text.split(' ')[2];
    const circuits = await control.getInfo('circuit-status');
    const [, point] = new RegExp(`^${id} \\w+ \\S*,(\\S+) `, 'm').exec(circuits);
    if (failed.has(point)) await control.command(`HSINTRODATA ${id} ${next()}`.trim());
    else if (failed.add(point)) await control.command(`CLOSECIRCUIT ${id}`);
  });
  return client;
}

test("a token fits beside tor's proof of work, and without one that work goes first", async () => {
  await fixtures.startGate('--mode', 'siege', '--intro-rate', '1');
  const [watcher, efforts] = [await controllerOf(fixtures.patched), []];
  await watcher.subscribe('HS_INTRO_RECV', ([{ text }]) =>
    efforts.push(Number(text.split(' ')[3])),
  );
  const data = [Buffer.from(compact(tokens[3])).toString('hex')];
  const { socksPort } = await joinWorkingClient(() => data.pop() ?? '');
  expect(await curl(socksPort, onions.patched)).toBe(GREETING);
  expect(efforts).toHaveLength(1);
  expect(efforts[0]).toBeGreaterThanOrEqual(8);
  watcher.close();

  const [before, idlers] = [await introductions(), await joinPatchedTor(fixtures.network, [])];
  undo.unshift(idlers.stop);
  let served = 0;
  for (let count = 0; count < 25; count++) {
    connectThrough(idlers.socksPort, onions.patched, AbortSignal.timeout(60_000)).then(
      () => served++,
      () => {},
    );
  }
  await eventually(introductions).toBeGreaterThanOrEqual(before + 25);
  expect(await curl(socksPort, onions.patched)).toContain('asks for a token');
  expect(served, 'of those who came earlier').toBeLessThan(20);
  await idlers.stop();
});

test('a flood of introductions engages the gate, and a used-up circuit gives way to a new one', async () => {
  await fixtures.startGate('--intro-alarm', '1', '--pass-requests', '1');
  await Promise.all(
    Array.from({ length: 8 }, () => curl(fixtures.stranger.socksPort, onions.patched)),
  );
  await eventually(async () => (await fixtures.status()).engaged).toBe(true);
  await runPostern('mode', 'siege', '--data', join(fixtures.folder, 'patched'));

  const visit = () => curl(proxyPort, onions.patched, { user: 'carol' });
  expect(await visit()).toBe(GREETING);
  expect(await visit()).toContain('used up');
  await eventually(async () => (await fixtures.status()).circuitsClosed).toBe(1);
  await eventually(visit).toBe(GREETING);
});

test('killing the gate leaves tor running, under its own rule', async () => {
  await fixtures.startGate('--mode', 'siege', '--intro-rate', '0');
  await fixtures.gate.stop('SIGKILL');
  // Tor notices within a second.
  await sleep(2000);
  const before = await rendezvous();
  (await introduce(fixtures.network.socksPort))();
  await eventually(() => launches.size).toBeGreaterThan(before[1]);
  await fixtures.startGate();
  expect(await curl(fixtures.network.socksPort, onions.patched)).toBe(GREETING);
});

test('each retry carries a fresh token', async () => {
  await fixtures.gate.stop();
  const [control, name, shown] = [await controllerOf(fixtures.patched), bare(onions.patched), []];
  await control.subscribe('HS_INTRO_RECV', ([{ text }]) => shown.push(text.split(' ')[4]));
  await control.command(`HSINTROFILTER ${name} 0`);
  const giveUp = await introduce(proxyPort);
  await eventually(() => shown.length).toBe(1);

  // As when it times out, which takes a minute.
  const waiting = async () => {
    const circuits = await fixtures.visitor.control.getInfo('circuit-status');
    return /^(\d+) .* HS_STATE=HSCR_ESTABLISHED_WAITING/m.exec(circuits)?.[1];
  };
  await eventually(waiting).toBeDefined();
  await fixtures.visitor.control.command(`CLOSECIRCUIT ${await waiting()}`);
  await eventually(() => shown.length).toBe(2);
  giveUp();
  expect(shown.map((hex) => hex.length / 2)).toEqual([99, 99]);
  expect(shown[0]).not.toBe(shown[1]);
});

test('no tor has hit a bug', () => {
  for (const tor of [fixtures.patched, fixtures.visitor, fixtures.stranger])
    expect(tor.log()).not.toMatch(/Bug:/);
});
