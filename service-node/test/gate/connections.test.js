/** Who gives way when connections reach their cap. */

import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ConnectionTable } from '#service/common/http/connection-table.js';
import { Connections } from '#service/common/http/connections.js';
import { listen } from '#service/common/http/listener.js';
import { addressOf } from '../support/gate.js';
import { dial, requestTo, until } from '../support/http.js';

/** Room for three. It answers `/` and holds any other request. */
async function crampedListener(options) {
  const server = { now: 0, held: [] };
  const connections = new Connections(new ConnectionTable(3, () => server.now));
  const add = vi.spyOn(connections, 'add');
  const handle = (request, response) => {
    if (request.resume().url === '/') response.end('done');
    else server.held.push(response);
  };
  const at = { host: '127.0.0.1', port: 0 };
  const listener = await listen(handle, { ...at, connections, log() {}, ...options });
  onTestFinished(() => listener.close());
  server.dial = async (text) => {
    const accepted = add.mock.calls.length;
    const wire = await dial(server, text);
    await until(() => add.mock.calls.length > accepted);
    return wire;
  };
  return Object.assign(server, addressOf(listener.address), { listener });
}

test('the longest idle gives way, and never one that is being served', async () => {
  const server = await crampedListener();
  const served = await server.dial(requestTo(server, 'GET /slow'));
  const [regular, dawdler] = [await server.dial(), await server.dial()];
  await regular.send(requestTo(server, 'GET /'));
  await regular.read('done');
  await dawdler.send('GET / HT');

  await (await server.dial(requestTo(server, 'GET /'))).read('done');
  expect(await dawdler.rest()).toBe('');
  await regular.send(requestTo(server, 'GET /'));
  await regular.read('done');
  server.held[0].end('at last');
  await served.read('at last');
});

test('one that has not sent its PROXY line gives way too', async () => {
  const server = await crampedListener({ proxyProtocol: true });
  const [oldest] = [await server.dial(), await server.dial(), await server.dial()];
  await (await server.dial(`PROXY UNKNOWN\r\n${requestTo(server, 'GET /')}`)).read('done');
  expect(await oldest.rest()).toBe('');
});

test('a stalled upload gives way before an older request that waits for the site', async () => {
  const server = await crampedListener();
  const waiting = await server.dial(requestTo(server, 'GET /slow'));
  await until(() => server.held.length === 1);
  const stalled = await server.dial(requestTo(server, 'POST /slow', 'Content-Length: 9'));
  await until(() => server.held.length === 2);
  await server.dial(requestTo(server, 'GET /slow'));
  await until(() => server.held.length === 3);

  server.now += 10_000;
  await (await server.dial(requestTo(server, 'GET /'))).read('done');
  expect(await stalled.rest()).toBe('');
  server.held[0].end('at last');
  await waiting.read('at last');
});

test('with none idle or stalled, the oldest gives way', async () => {
  const server = await crampedListener();
  const wires = [];
  while (wires.length < 3) {
    wires.push(await server.dial(requestTo(server, 'GET /slow')));
    await until(() => server.held.length === wires.length);
  }
  await (await server.dial(requestTo(server, 'GET /'))).read('done');
  expect(await wires[0].rest()).toBe('');
  expect(server.held.map(({ req }) => req.socket.destroyed)).toEqual([true, false, false]);
});

test('a drain waits until a slow reader has the whole of a response', async () => {
  const server = await crampedListener();
  const reader = await server.dial(requestTo(server, 'GET /large'));
  reader.socket.pause();
  await until(() => server.held.length === 1);
  server.held[0].end(`${'x'.repeat(16_000_000)}end`);
  const closed = server.listener.drain(0).then(() => server.listener.close());
  reader.socket.resume();
  await closed;
  expect((await reader.rest()).slice(-4)).toBe('xend');
});

test('moves that the table puts off do not change who gives way', () => {
  const step = fc.tuple(fc.constantFrom('add', 'ask', 'ask', 'ask', 'close'), fc.nat(), fc.nat(2));
  const closedIn = (steps, isPrompt) => {
    const [table, open, closed] = [new ConnectionTable(12, () => 0), [], []];
    const close = (socket) =>
      closed.push(...open.splice(open.indexOf(socket), 1).map((it) => it.id));
    for (const [id, [action, which, rank]] of steps.entries()) {
      const socket = open[which % open.length];
      if (action === 'add' || socket === undefined) {
        const added = { id, on() {}, destroy: () => close(added) };
        open.push(added);
        table.add(added);
      } else if (action === 'close') {
        close(socket);
        table.remove(socket);
      } else {
        socket.isBusy = !socket.isBusy;
        if (socket.isBusy) table.begin(socket, {});
        else table.finish(socket);
        if (socket.isBusy && rank > 0) table.rank(socket, rank, socket);
      }
      // News of any connection makes it catch up.
      if (isPrompt) table.noteCircuit({});
    }
    return closed;
  };
  const crowd = Array(12).fill(['add', 0, 0]);
  fc.assert(
    fc.property(fc.array(step, { minLength: 40, maxLength: 80 }), (steps) => {
      const all = [...crowd, ...steps, ...crowd];
      expect(closedIn(all, false)).toEqual(closedIn(all, true));
    }),
    { seed: 1, numRuns: 1000 },
  );
});
