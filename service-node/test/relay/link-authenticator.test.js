/** Who gets a link, and what one payment buys. */

import { createHmac } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { platform } from '#platform';
import { Postern } from '#sdk/index.js';
import { Entry } from '#sdk/relay/entry.js';
import { askPrice } from '#sdk/relay/link-payment.js';
import { entropy } from '#sdk/relay/module.js';
import { ALLOWANCE, PACKET_BYTES, PACKET_KINDS } from '#sdk/wire/relay.js';
import { formatPayment, formatQuote, parseQuote, taskFor } from '#sdk/wire/work.js';
import { Clients } from '#service/relay/clients.js';
import { Peer } from '#service/relay/peer.js';
import { readSecret } from '#service/relay/secret.js';
import { postern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { startGate } from '../support/gate.js';
import { ask, dial, until } from '../support/http.js';
import { mintTokens, solve, spend } from '../support/tokens.js';
import {
  answersTo,
  bytesOf,
  clientOptions,
  complete,
  echo,
  hornet,
  linkTo,
  setUpBy,
  startFilledDirectory,
  startRelayClient,
  startRelays,
} from './fixtures.js';

/** A price that no test could pay in work. */
const DEAR = 1_000_000;

const quoteOf = async (relay) => parseQuote((await ask(relay, '/relay/1/work')).text);

async function workFor(hello, quote) {
  return `work ${formatPayment({ ...quote, proofs: await solve(taskFor(quote, hello, 1)) })}`;
}

/** Resolves to the reason of a refusal, or to `welcome`. */
async function greet({ url }, hello, text) {
  const socket = await platform.createTransport().openSocket(new URL('/relay/1/link', url));
  return new Promise((resolve) => {
    socket.onopen = () => socket.send(Buffer.concat([hello, Buffer.from(text)]));
    socket.onmessage = () => resolve('welcome');
    socket.onclose = ({ reason }) => resolve(reason);
  }).finally(() => socket.close());
}

function helloTo({ card }) {
  return new hornet.Identity(entropy()).dial(bytesOf(card.key), entropy()).hello();
}

test('work pays for the hello that it was done for, once', async () => {
  const mesh = await startRelays({ price: 2 });
  const [relay] = mesh.relays;
  const [hello, quote] = [helloTo(relay), await quoteOf(relay)];
  const work = await workFor(hello, quote);

  expect(await greet(relay, hello, '')).toMatch(/paid for with work or a token/);
  expect(await greet(relay, helloTo(relay), work)).toBe('the work does not pay for it');
  expect(await greet(relay, hello, await workFor(hello, { ...quote, price: 1 }))).toBe(
    'the work does not pay for it',
  );
  expect(await greet(relay, hello, work)).toBe('welcome');
  expect(await greet(relay, hello, work)).toBe('this hello has been used already');

  await relay.stop();
  await relay.start();
  expect(await greet(relay, hello, work)).toBe('the work does not pay for it');
  const late = await workFor(hello, await quoteOf(relay));
  mesh.skew = 900;
  expect(await greet(relay, hello, late)).toBe('the quote has expired');
});

test("a token of the relay's own site pays, and is then spent at the gate too", async () => {
  const [gate, other] = [await startGate(), await startGate()];
  const [relay, plain] = (await startRelays({ issuer: gate, price: DEAR }, {})).relays;
  const [[token], [foreign]] = [await mintTokens(gate), await mintTokens(other)];
  expect(await greet(plain, helloTo(plain), `token ${token}`)).toBe('this relay takes no tokens');
  expect(await greet(relay, helloTo(relay), `token ${foreign}`)).toMatch(/was not taken/);
  expect(await greet(relay, helloTo(relay), `token ${token}`)).toBe('welcome');
  expect(await greet(relay, helloTo(relay), `token ${token}`)).toMatch(/not taken: token-spent/);
  expect((await spend(gate, token)).code).toBe('token-spent');
});

test('the SDK and the command each pay with one of the tokens that they are given', async () => {
  const [gate, directory] = [await startGate(), await startFilledDirectory()];
  const mesh = await startRelays({ issuer: gate, price: DEAR }, { directory });
  const viaTokens = new Map();
  const client = new Postern({ origin: gate.origin, storage: viaTokens });
  await client.stock(2);
  await expect(directory.find(mesh.via(), undefined, { maxSeconds: 1 })).rejects.toThrow(/second/);
  expect(await directory.find(mesh.via(), undefined, { viaTokens })).toBe(directory.record.text);
  expect(await client.balance()).toBe(1);

  const [file, tokens] = [join(scratchFolder(), 'tokens'), await mintTokens(gate, 2)];
  writeFileSync(file, tokens.join('\n'));
  const words = ['lookup', directory.record.address, '--directory', directory.name, '--raw'];
  const run = await postern([...words, '--via', mesh.via(), '--via-tokens', file]);
  expect(run.stdout).toBe(directory.record.text);
  expect(readFileSync(file, 'utf8')).toBe(`${tokens[1]}\n`);

  writeFileSync(file, 'my notes');
  const wrong = await postern([...words, '--via', mesh.via(), '--via-tokens', file]);
  expect(wrong.stderr).toContain('it must hold tokens');
  expect(readFileSync(file, 'utf8')).toBe('my notes');
});

test('work pays when a token is refused', async () => {
  const mesh = await startRelays({ issuer: await startGate() }, {});
  const tokens = await mintTokens(await startGate(), 2);
  const relayClient = await startRelayClient(mesh.via(), { takeToken: async () => tokens.pop() });
  await relayClient.sessionTo(mesh.list.relays[1]);
  expect(tokens).toHaveLength(1);
});

test.each([
  ['http://entry.test/', 'work'],
  ['https://entry.test/', 'token'],
  ['http://entry.onion/', 'token'],
])('a token is never sent in the clear: %s is paid with %s', async (url, kind) => {
  const quote = formatQuote({ price: 1, expires: 4e9, seed: entropy(), maxBatch: 1 });
  const carrier = { send: async () => new Response(quote) };
  const options = { ...clientOptions(), carrier, takeToken: async () => 'AAAA' };
  const pay = await askPrice({ url, issuer: 'site.test' }, options);
  expect((await pay(entropy())).split(' ')[0]).toBe(kind);
});

test('a client pays eight times at most, and keeps its last link for the sessions that it has', async () => {
  const gate = await startGate();
  const mesh = await startRelays({ issuer: gate }, {});
  const tokens = await mintTokens(gate, 10);
  const options = { ...clientOptions(), takeToken: async () => tokens.pop() };
  const entry = await Entry.open(hornet, mesh.list.relays[0], options);
  const link = { id: entry.id, received: [], send: (packet) => entry.send(packet) };
  entry.listeners.add((packet) => link.received.push(packet));
  const session = await complete(link, setUpBy(mesh.relays, [mesh.relays[0]], link));

  const lost = new Uint8Array(PACKET_BYTES).fill(PACKET_KINDS.setupOut);
  for (let sent = 0; sent < 10 * ALLOWANCE.setups; sent++) entry.send(lost);
  await echo(link, session);
  expect([tokens.length, entry.signal.aborted]).toEqual([2, false]);
});

test('a relay sends no date', async () => {
  const [relay] = (await startRelays({})).relays;
  for (const headers of [{}, { expect: 'more' }]) {
    expect((await ask(relay, '/relay/1/list', { headers })).headers).not.toHaveProperty('date');
  }
});

test('only a relay in the list gets a link for nothing', async () => {
  const [relay, listed] = (await startRelays({}, {})).relays;
  async function callAs(secret) {
    const [lines, identity] = [[], new hornet.Identity(secret)];
    const peer = new Peer(relay.card, {
      ...{ identity, id: Buffer.from(listed.id).toString('hex'), setupsPerSecond: 1 },
      ...{ createTransport: () => platform.createTransport(), clock: () => Date.now() / 1000 },
      log: (line) => lines.push(line),
    });
    const client = await linkTo(relay);
    peer.send(setUpBy([relay, listed], [relay], client).packet());
    await until(() => lines.length + client.received.length > 0);
    peer.close();
    return lines[0] ?? 'forwarded';
  }
  expect(await callAs(entropy())).toMatch(/not in this relay's list/);
  expect(await callAs((await readSecret(listed.data)).identity)).toBe('forwarded');
});

test("another relay's hello is taken once, and a restart changes nothing", async () => {
  const [relay, listed] = (await startRelays({}, {})).relays;
  const identity = new hornet.Identity((await readSecret(listed.data)).identity);
  const key = bytesOf(relay.card.key);
  const [hello, step] = [identity.dial(key, entropy()).hello(), Math.floor(Date.now() / 300_000)];
  const mac = createHmac('sha256', identity.voucherKey(key)).update(hello).update(`${step}`);
  const voucher = `relay ${Buffer.from(listed.id).toString('hex')} ${step} ${mac.digest('hex')}`;
  expect(await greet(relay, hello, voucher)).toBe('welcome');
  await relay.stop();
  await relay.start();
  expect(await greet(relay, hello, voucher)).toMatch(/may have been used/);
});

test('a link ends at one set-up too many, and the client then pays again', async () => {
  const mesh = await startRelays({}, {});
  const [entry, exit] = mesh.relays;
  const link = await linkTo(entry);
  const next = () => setUpBy([entry, exit], [entry], link);
  for (let count = 0; count < ALLOWANCE.setups; count++) await complete(link, next());
  const extra = next();
  link.send(extra.packet());
  await until(() => !link.isOpen);
  expect(answersTo(extra, link)).toBe(0);

  const relayClient = await startRelayClient(mesh.via());
  const sessions = [];
  while (sessions.length <= ALLOWANCE.setups)
    sessions.push(await relayClient.sessionTo(mesh.list.relays[1]));
  expect(new Set(sessions.map(({ channel }) => channel.id().join())).size).toBe(sessions.length);
});

test("another relay's set-ups are held to a rate", async () => {
  const [entry, exit] = (await startRelays({}, { setupsPerSecond: 2 })).relays;
  const link = await linkTo(entry);
  const session = await complete(link, setUpBy([entry, exit], [entry], link));
  const now = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 10_000);
  const setups = Array.from({ length: 6 }, () => setUpBy([entry, exit], [entry], link));
  for (const setup of setups) link.send(setup.packet());
  // Set-ups wait for the disk, so the second relay may get them after a later data packet.
  await until(() => answersTo(setups[1], link));
  await echo(link, session);
  now.mockReturnValue(performance.now() + 10_000);
  await complete(link, setUpBy([entry, exit], [entry], link));
  now.mockRestore();
  expect(setups.map((setup) => answersTo(setup, link))).toEqual([1, 1, 0, 0, 0, 0]);
});

function fakeLink() {
  const link = { isOpen: true, onClose() {} };
  link.close = () => {
    link.isOpen = false;
    link.onClose();
  };
  return link;
}

test('a link carries so many packets, and the oldest client makes room', () => {
  let taken = 0;
  const clients = new Clients(() => taken++, 2);
  const links = ['a', 'b', 'c'].map((id) => {
    const link = fakeLink();
    clients.attach(id, link);
    return link;
  });
  expect(links.map(({ isOpen }) => isOpen)).toEqual([false, true, true]);
  const packet = new Uint8Array(PACKET_BYTES).fill(PACKET_KINDS.dataOut);
  for (let sent = 0; sent <= ALLOWANCE.packets; sent++) links[1].onPacket(packet);
  expect([taken, links[1].isOpen, links[2].isOpen]).toEqual([ALLOWANCE.packets, false, true]);
  clients.close();
});

test('connections that say nothing keep nobody out, and end no link', async () => {
  const [entry, exit] = (await startRelays({}, {})).relays;
  const link = await linkTo(entry);
  const idle = [];
  while (idle.length <= 512) idle.push(await dial(entry));
  await idle[0].rest();
  for (const it of [link, await linkTo(entry)])
    await complete(it, setUpBy([entry, exit], [entry], it));
  expect(idle.at(-1).socket.closed).toBe(false);
});
