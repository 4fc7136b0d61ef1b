/** Whose connection gives way at the cap, once circuits and ranks are known. */

import { Socket } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ConnectionTable } from '#service/common/http/connection-table.js';
import { Connections, rankConnection } from '#service/common/http/connections.js';
import { listen } from '#service/common/http/listener.js';
import { rankOf } from '#service/gate/policy/classes.js';
import { onCircuit } from '../support/circuits.js';
import { addressOf } from '../support/gate.js';
import { dial, requestTo, until } from '../support/http.js';

/** Eight of them are the porch, and one pass may rank four. */
const CAP = 32;

/**
 * Ranks `/CLASS/FLOW`, and leaves any other path unranked. It sends a head and then nothing, but
 * ends the response if the query is `?end`.
 */
async function crampedListener(table = new ConnectionTable(CAP)) {
  const add = vi.isMockFunction(table.add) ? table.add : vi.spyOn(table, 'add');
  const handle = (request, response) => {
    const [, queueClass, flow] = request.url.split(/[/?]/);
    if (flow) rankConnection(request.socket, rankOf(queueClass), flow);
    if (request.url.endsWith('?end')) response.end();
    else response.flushHeaders();
  };
  const at = { host: '127.0.0.1', port: 0, proxyProtocol: true };
  const listener = await listen(handle, { ...at, connections: new Connections(table), log() {} });
  onTestFinished(() => listener.close());
  const server = addressOf(listener.address);
  let circuits = 1000;

  /** Without a path it sends no request. `own` is the listener's end. */
  server.open = async (path, circuit = ++circuits) => {
    const accepted = add.mock.calls.length;
    const wire = await dial(server, onCircuit(circuit));
    await until(() => add.mock.calls[accepted]?.[0].bytesRead > 0);
    wire.own = add.mock.calls[accepted][0];
    wire.ask = (target) => wire.send(requestTo(server, `GET ${target}`)).then(() => wire.read());
    if (path) await wire.ask(path);
    return wire;
  };
  server.openMany = async (count, pathOf = () => {}, circuit = undefined) => {
    const wires = [];
    while (wires.length < count) wires.push(await server.open(pathOf(wires.length), circuit));
    return wires;
  };
  return server;
}

const kept = (wires) => wires.filter(({ own }) => !own.destroyed).length;

test.each([
  ['quiet streams', '/stranger/heavy'],
  ['requests that nobody ranks', '/unranked'],
  ['idle connections', '/stranger/heavy?end'],
  ['connections with no request', undefined],
])("one circuit's %s give way before anybody else's", async (_, path) => {
  const server = await crampedListener();
  const light = [await server.open('/stranger/a'), await server.open('/stranger/b?end')];
  light.push(await server.open());
  const heavy = await server.openMany(CAP + 8, () => path, 1);
  expect([kept(light), kept(heavy)]).toEqual([3, CAP - 3]);
});

test("a member's and a holder's, even idle, outlast any number of strangers' streams", async () => {
  const server = await crampedListener();
  const paid = await server.openMany(3, () => '/work/holder', 1);
  paid.push(await server.open('/member/m?end'), await server.open('/work/other?end'));
  const strangers = await server.openMany(2 * CAP, (at) => `/stranger/${at}`);
  expect([kept(paid), kept(strangers)]).toEqual([5, CAP - 5]);
});

test("in a table full of holders a member gets in, and strangers take each other's place", async () => {
  const server = await crampedListener();
  const holders = await server.openMany(CAP, (at) => `/work/${at}`);
  const member = await server.open('/member/m');
  const strangers = await server.openMany(8, (at) => `/stranger/${at}`);
  expect([kept([member]), kept(holders), kept(strangers)]).toEqual([1, CAP - 2, 1]);
});

test.each([
  ['send nothing', () => undefined, 5],
  ['are never ranked', () => '/unranked', 5],
  ["turn out to be strangers'", (at) => `/stranger/new${at}`, 2 * CAP],
])("a browser's unread connections outlast new circuits that %s", async (_, pathOf, count) => {
  const server = await crampedListener();
  await server.openMany(CAP, (at) => `/work/${at}`);
  await server.openMany(8, pathOf);
  const browser = await server.openMany(3, undefined, 1);
  await server.openMany(count, pathOf);
  for (const wire of browser) await wire.ask('/member/m');
  await server.openMany(CAP, pathOf);
  expect(kept(browser)).toBe(3);
});

test("a stranger's connection is safe again while its next request is judged", async () => {
  const server = await crampedListener();
  await server.openMany(CAP - 1, (at) => `/work/${at}`);
  const visitor = await server.open('/stranger/v?end');
  await visitor.ask('/token-being-checked');
  await server.openMany(4);
  expect(kept([visitor])).toBe(1);
});

test('new connections that send nothing do not cut off a few downloads on one circuit', async () => {
  const server = await crampedListener();
  const downloads = await server.openMany(6, () => '/stranger/reader', 1);
  await server.openMany(2 * CAP);
  expect(kept(downloads)).toBe(6);
});

test('one pass cannot hold the table, over however many circuits', async () => {
  const server = await crampedListener();
  const hoard = await server.openMany(CAP, () => '/member/greedy');
  const strangers = await server.openMany(CAP - 5, (at) => `/stranger/${at}`);
  expect([kept(hoard), kept(strangers)]).toEqual([5, CAP - 5]);
});

test("listeners that share a table share its cap, and a closed connection's place is free", async () => {
  const table = new ConnectionTable(CAP);
  const [one, other] = [await crampedListener(table), await crampedListener(table)];
  const first = await one.openMany(CAP, () => '/stranger/heavy', 1);
  const second = await other.openMany(4, () => '/stranger/light', 1);
  expect([kept(first), kept(second)]).toEqual([CAP - 4, 4]);
  for (const { socket } of second) socket.destroy();
  await until(() => second.every(({ own }) => own.closed));
  await other.openMany(4);
  expect(kept(first)).toBe(CAP - 4);
});

test("ranking a socket of somebody else's server does nothing", () => {
  expect(() => rankConnection(new Socket(), rankOf('member'), 'pass')).not.toThrow();
});
