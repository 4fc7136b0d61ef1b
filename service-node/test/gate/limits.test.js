/** Limits that are too large to reach in a test are read, and then lowered where they act. */

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '#service/common/http/listener.js';
import { connectionCap } from '#service/common/http/open-files.js';
import { Subjects } from '#service/gate/members/subjects.js';
import { LmdbStore } from '#service/gate/store/lmdb-store.js';
import { addressOf, startGate } from '../support/gate.js';
import { dial, requestTo } from '../support/http.js';
import { orderFrom, payFor, quoteOf, submit } from '../support/tokens.js';

/** A listener that answers nothing, a visitor, and the listener's end of their connection. */
async function connected() {
  let arrive;
  const arrived = new Promise((resolve) => {
    arrive = ({ socket }) => resolve(socket);
  });
  const listener = await listen(arrive, { host: '127.0.0.1', port: 0, log() {} });
  onTestFinished(() => listener.close());
  const gate = addressOf(listener.address);
  return { gate, visitor: await dial(gate, requestTo(gate, 'GET /')), socket: await arrived };
}

test('headers that take over 30 seconds get 408', async () => {
  const { gate, socket } = await connected();
  expect(socket.server.headersTimeout).toBe(30_000);
  // Node starts its checks anew on this event.
  Object.assign(socket.server, { headersTimeout: 1, connectionsCheckingInterval: 5 });
  socket.server.emit('listening');
  expect(await (await dial(gate, 'GET / HTTP/1.1\r\nHo')).rest()).toMatch(/^HTTP\/1.1 408 /);
});

test('a connection that is silent for five minutes is closed', async () => {
  const { visitor, socket } = await connected();
  expect(socket.timeout).toBe(300_000);
  socket.setTimeout(1);
  expect(await visitor.rest()).toBe('');
});

test('open files are kept back, and each connection counts twice', () => {
  expect([1024, 16_384, Infinity].map((it) => connectionCap(it))).toEqual([384, 8064, 16_384]);
});

test("all of a process's listeners together stay within its open files", async () => {
  const source = `
    import { Socket } from 'node:net';
    import { Connections } from '${import.meta.resolve('#service/common/http/connections.js')}';
    const sockets = Array.from({ length: 99 }, () => new Socket());
    for (const socket of sockets) new Connections().add(socket);
    process.stdout.write(String(sockets.filter((socket) => !socket.destroyed).length));`;
  const command = 'ulimit -n 128 && exec "$0" --input-type=module -e "$1"';
  const { stdout } = await promisify(execFile)('sh', ['-c', command, process.execPath, source]);
  expect(stdout).toBe(process.platform === 'linux' ? '32' : '99');
});

test('past 100,000 paid issuances in a minute comes 503, until the next minute', async () => {
  const gate = await startGate({ price: 1 });
  const { record } = LmdbStore.prototype;
  const spy = vi.spyOn(LmdbStore.prototype, 'record');
  onTestFinished(() => spy.mockRestore());
  spy.mockImplementation(function (ledger, ...rest) {
    return record.call(this, { ...ledger, capacity: ledger.capacity - 99_999 }, ...rest);
  });
  const buy = async () => {
    const order = await orderFrom(gate);
    return submit(gate, order, await payFor(order, await quoteOf(gate)));
  };
  expect(await buy()).toMatchObject({ status: 200 });
  expect(await buy()).toMatchObject({ status: 503, code: 'gate-full' });
  gate.now += 60;
  expect(await buy()).toMatchObject({ status: 200 });
});

test('50,000 members have a pass at a time', () => {
  let now = 0;
  const subjects = new Subjects(() => now, { passSeconds: 600 });
  const hasPass = (subject) => subjects.use(Buffer.from(String(subject))) !== undefined;
  expect(Array.from({ length: 50_000 }, (_, subject) => subject).every(hasPass)).toBe(true);
  expect([hasPass('another'), hasPass(0)]).toEqual([false, true]);
  now = 600;
  expect(hasPass('another')).toBe(true);
});
