/** Relays inside the test's process. Clients read the real clock, and relays one that can be moved. */

import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { onTestFinished } from 'vitest';
import { platform } from '#platform';
import { lookup } from '#sdk/lookup/index.js';
import { dial } from '#sdk/relay/link.js';
import { askPrice } from '#sdk/relay/link-payment.js';
import { entropy, loadHornet } from '#sdk/relay/module.js';
import { RelayClient } from '#sdk/relay/relay-client.js';
import { parseVia } from '#sdk/relay/via.js';
import { decodeFrame, encodeFrame } from '#sdk/wire/frames.js';
import { dayOf, setupKeysOf } from '#sdk/wire/relay-list.js';
import { systemClock } from '#service/common/clock.js';
import { makeCard, signCards } from '#service/relay/cards.js';
import { openRelay } from '#service/relay/relay.js';
import { sample, startDirectory, upload } from '../support/directory.js';
import { scratchFolder } from '../support/folder.js';
import { until } from '../support/http.js';

export const hornet = await loadHornet();
export const bytesOf = (digits) => Buffer.from(digits, 'hex');

/** An address that outlasts restarts. It leads to `relay.port`, or nowhere. */
async function frontFor(relay) {
  const server = createServer({ noDelay: true }, (socket) => {
    if (relay.port === undefined) return socket.destroy();
    const onward = connect({ host: '127.0.0.1', port: relay.port, noDelay: true });
    pipeline(socket, onward, socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}/`;
}

function siteAt(server) {
  return (
    server && { name: server.name ?? server.host, at: { host: '127.0.0.1', port: server.port } }
  );
}

/** One relay for each of `kinds`: its settings, with a server as its `directory` or `issuer`. */
export async function startRelays(...kinds) {
  const folder = scratchFolder();
  const mesh = { skew: 0, file: join(folder, 'list'), relays: [] };
  const clock = () => systemClock() + mesh.skew;

  for (const { family, ...kind } of kinds) {
    const relay = { data: scratchFolder(), log: [] };
    const [url, directory, issuer] = [
      await frontFor(relay),
      siteAt(kind.directory),
      siteAt(kind.issuer),
    ];
    const facts = { url, family: family ?? url, directory: directory?.name, issuer: issuer?.name };
    let running;
    relay.start = async (changes) => {
      const settings = {
        ...{
          listen: { host: '127.0.0.1', port: 0 },
          data: relay.data,
          price: 1,
          upkeepMs: 20,
          clock,
        },
        ...{ ...kind, directory: directory?.at, issuer: issuer?.at },
        ...{ list: mesh.file, signer: mesh.signer, ...changes },
      };
      running = await openRelay(settings, (line) => relay.log.push(line));
      relay.recovery = running.recovery;
      relay.port = Number(running.address.split(':')[1]);
    };
    relay.stop = () => {
      relay.port = undefined;
      return running?.close();
    };
    relay.says = (pattern) => until(() => relay.log.some((line) => pattern.test(line)));
    onTestFinished(relay.stop);
    const card = await makeCard(relay.data, facts, clock());
    mesh.relays.push(Object.assign(relay, { url, card, id: hornet.idOf(bytesOf(card.key)) }));
  }

  mesh.sign = async (cards = mesh.relays.map(({ card }) => card), days = 30) => {
    const signing = { key: join(folder, 'key'), out: mesh.file, days };
    Object.assign(mesh, await signCards(cards, signing, systemClock()));
  };
  await mesh.sign();
  await Promise.all(mesh.relays.map(({ start }) => start()));
  mesh.via = (hops = 2, entry = mesh.relays[0]) =>
    `${entry.url}#relays=${mesh.signer}&hops=${hops}`;
  return mesh;
}

/** A directory that has `record`, under a name that only a relay knows the way to. */
export async function startFilledDirectory() {
  const directory = await startDirectory({ now: systemClock() });
  const record = sample({ now: directory.now });
  await upload(directory, record);
  await directory.core.settled();
  const find = async (via, url = 'http://directory.test/', options = {}) =>
    (await lookup(record.address, { directories: [url], via, ...options })).descriptor?.text;
  return Object.assign(directory, { name: 'directory.test', record, find });
}

export function clientOptions() {
  const ended = new AbortController();
  onTestFinished(() => ended.abort());
  return { carrier: platform.createTransport(), signal: ended.signal, maxSeconds: 30 };
}

export function startRelayClient(via, options) {
  return RelayClient.start({ ...clientOptions(), via: parseVia(via), ...options });
}

/** A link on which the test chooses every packet. `received` holds those that came back. */
export async function linkTo({ card }, { pay, identity = new hornet.Identity(entropy()) } = {}) {
  const options = clientOptions();
  const call = { ...options, identity, origin: new URL(card.url), key: bytesOf(card.key) };
  const { link } = await dial({ ...call, pay: pay ?? (await askPrice(card, options)) });
  onTestFinished(() => link.close());
  const received = [];
  link.onPacket = (packet) => received.push(packet);
  return Object.assign(link, { received, id: hornet.idOf(identity.publicKey()) });
}

export function setUpBy(out, back, { id }, now = systemClock()) {
  const keyOf = (card) => setupKeysOf(card, dayOf(hornet.expiryAt(now)) - card.firstDay);
  const encode = (path) => Buffer.concat(path.flatMap(({ id, card }) => [id, keyOf(card)]));
  return new hornet.Setup(encode(out), encode(back), id, now, entropy());
}

/** Sends a set-up, and resolves to its session. No packet is slower, so all before it is done. */
export async function complete(link, setup) {
  const before = link.received.length;
  link.send(setup.packet());
  return until(() =>
    link.received
      .slice(before)
      .map((packet) => setup.finish(packet, entropy()))
      .find(Boolean),
  );
}

export function answersTo(setup, { received }) {
  return received.filter((packet) => setup.finish(packet, entropy())).length;
}

/** A data packet that the last relay answers, with no request behind it. */
export function pollOn(session, request = 0) {
  const frame = encodeFrame({ type: 'poll', request, serial: 1, body: session.address() });
  return session.send(session.channel().seal(frame, entropy()), undefined, entropy());
}

/** The numbers of the requests that have been answered on a session. */
export function echoesOn(session, { received }) {
  const messages = received.map((packet) => session.channel().open(session.receive(packet)));
  return messages.filter(Boolean).map((message) => decodeFrame(message).request);
}

export function echo(link, session, request = 0) {
  link.send(pollOn(session, request));
  return until(() => echoesOn(session, link).includes(request));
}
