// One address, served by two gates through real Onionbalance, on the private Tor network.

import { once } from 'node:events';
import { get } from 'node:http';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, test } from '@playwright/test';
import { SocksClient } from 'socks';
import { Postern } from '#sdk/index.js';
import { lookup } from '#sdk/lookup/index.js';
import { statusOfNamed } from '#sdk/lookup/key-status.js';
import { loadLists } from '#sdk/lookup/saved-lists.js';
import { toBase64url } from '#sdk/wire/bytes.js';
import { parseOffers } from '#sdk/wire/challenge.js';
import { RISTRETTO255 } from '#sdk/wire/token.js';
import { runPostern } from '../../dist/e2e/support/command.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { startSocks } from '../../sdk-ts/test/support/socks.js';
import { startFixtures } from './fixtures.js';

skipWithout(test, 'tor', 'redis-server', 'onionbalance', 'onionbalance-config');
test.describe.configure({ mode: 'serial' });

const undo = [];
/** By backend: a SOCKS username whose circuit to the front address ends there. */
let circuits;
let network;
let onionbalance;
let front;
let backends;

test.beforeAll(async () => {
  const fixtures = await startFixtures((step) => undo.unshift(step));
  ({ network, onionbalance, front } = fixtures);
  backends = Object.values(fixtures.backends);
});

test.afterAll(async () => {
  for (const step of undo) await step();
});

/** Each `userId` has a circuit of its own, and so stays with one backend. */
async function connect(userId, host = front) {
  const { socket } = await SocksClient.createConnection({
    command: 'connect',
    proxy: { type: 5, host: '127.0.0.1', port: network.socksPort, userId, password: '-' },
    destination: { host, port: 80 },
    timeout: 30_000,
  });
  return socket;
}

async function ask(userId, path, { host = front, ...headers } = {}) {
  const socket = await connect(userId, host);
  const options = { path, headers: { ...headers, host }, createConnection: () => socket };
  const [response] = await once(get(options), 'response');
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

/** `postern tokens`, held to the circuit that ends at one backend. */
async function earnAt({ name }, count) {
  const tunnel = createServer(async (client) => {
    const onward = await connect(circuits[name]);
    client.on('error', () => onward.destroy()).pipe(onward);
    onward.on('error', () => client.destroy()).pipe(client);
  });
  await once(tunnel.listen(0, '127.0.0.1'), 'listening');
  const socks = await startSocks(tunnel.address().port);
  try {
    const flags = ['--socks', socks.address, '--count', `${count}`];
    return (await runPostern('tokens', front, ...flags)).stdout.trim().split('\n');
  } finally {
    socks.close();
    tunnel.close();
  }
}

const spendAt = ({ name }, token, path) => ask(circuits[name], path, { 'postern-token': token });
const visitsTo = (path) =>
  backends.flatMap(({ requests }) => requests.filter((it) => it === front + path));
const inDirectory = (address, { directory }) => lookup(address, { directories: [directory] });
const eventually = (read) => expect.poll(read, { intervals: [500], timeout: 120_000 });

test("postern check passes both gates, and warns that tor's proof of work is lost", async () => {
  for (const { settings } of backends) {
    const { stdout } = await runPostern('check', ...settings);
    expect(stdout).toContain(`the gate can sign for ${front}`);
    expect(stdout.match(/^(?!ok ).+/gm)).toEqual([
      expect.stringMatching(/^warn +tor .* is behind Onionbalance, .*proof of work/),
    ]);
  }
});

test("a backend's own address leads nobody to the site", async () => {
  for (const { address } of backends) {
    await expect(async () => {
      expect(await ask('direct', '/which', { host: address })).toMatchObject({
        status: 421,
        text: '',
      });
    }).toPass({ timeout: 120_000 });
  }
});

test('the front address leads to both gates', async () => {
  await eventually(() => onionbalance.log).toContain('Uploading second descriptor');
  let visitors = 0;
  await expect(async () => {
    // Forgets a descriptor that Onionbalance made when it had heard from only one backend.
    await network.client.control.command('SIGNAL NEWNYM');
    circuits = {};
    for (let tries = 0; tries < 20 && Object.keys(circuits).length < 2; tries++) {
      const visitor = `visitor${visitors++}`;
      circuits[(await ask(visitor, '/which')).text] = visitor;
    }
    expect(Object.keys(circuits).sort()).toEqual(['beside', 'own']);
    // Tor puts off a NEWNYM that comes within ten seconds of the last.
  }).toPass({ intervals: [11_000], timeout: 150_000 });
});

test('a token from one gate is spent at the other, and then at neither', async () => {
  for (const [issuer, other] of [backends, backends.toReversed()]) {
    const path = `/from-${issuer.name}`;
    const [token] = await earnAt(issuer, 1);
    expect(await spendAt(other, token, path)).toMatchObject({ status: 200, text: other.name });
    for (const backend of backends) {
      const { status, headers } = await spendAt(backend, token, path);
      expect([status, headers['postern-refusal']]).toEqual([401, 'token-spent']);
    }
    expect(visitsTo(path)).toHaveLength(1);
  }
});

test('a token that is shown at both gates at once admits one visitor', async () => {
  for (const [index, token] of (await earnAt(backends[0], 8)).entries()) {
    const path = `/race-${index}`;
    const answers = await Promise.all(backends.map((it) => spendAt(it, token, path)));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 401]);
    expect(visitsTo(path)).toHaveLength(1);
  }
});

test("a client confirms either gate's keys at both directories, under the front address", async () => {
  for (const backend of backends) {
    await eventually(async () => (await inDirectory(front, backend)).tokenKeys).not.toBeNull();
  }
  const storage = new Map();
  const directories = backends.map(({ name }) => `http://${network.onions[name]}`);
  const socks = `127.0.0.1:${network.socksPort}`;
  const client = new Postern({ origin: `http://${front}`, socks, directories, storage });
  await expect(async () => {
    expect(await (await client.fetch('/checked')).text()).toMatch(/^(own|beside)$/);
    expect((await loadLists(storage, front)).lists).toHaveLength(2);
  }).toPass({ timeout: 120_000 });

  const lists = (await loadLists(storage, front)).lists.map(({ keys }) => keys);
  for (const { name } of backends) {
    const challenge = (await ask(circuits[name], '/')).headers['www-authenticate'];
    const keys = parseOffers(challenge, RISTRETTO255).map((it) => toBase64url(it.publicKey));
    expect(keys).not.toEqual([]);
    expect(statusOfNamed(lists, keys)).toBe('confirmed');
  }
});

test("each gate publishes Onionbalance's descriptor, and nothing of a backend's", async () => {
  for (const backend of backends) {
    await eventually(async () => (await inDirectory(front, backend)).published).toBe(true);
    // A backend's own has three introduction points, of which Onionbalance takes two.
    const { descriptor } = await inDirectory(front, backend);
    expect([2, 4]).toContain(descriptor.introductionPoints.length);
    expect(descriptor.proofOfWork).toBeNull();
    for (const { address } of backends) {
      const found = await inDirectory(address, backend);
      expect(found).toMatchObject({ published: false, tokenKeys: null });
    }
  }
});
