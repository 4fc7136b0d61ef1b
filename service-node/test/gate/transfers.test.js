/** What uploads and downloads hold at the gate, and what they earn there. */

import { describe, expect, test } from 'vitest';
import { dial, requestTo, until } from '../support/http.js';
import { greet, isProbe, startSite } from '../support/site.js';
import { startTimedGate } from '../support/stopwatch.js';
import { PROBING_GATES } from '../support/workers.js';

/** More than the system's buffers take. */
const LARGE = Buffer.alloc(32e6, 'x');

describe.each(PROBING_GATES)('through %s', (_name, start) => {
  const startWith = (handle, options) =>
    start((request, response) => (isProbe(request) ? greet : handle)(request, response), {
      mode: 'auto',
      ...options,
    });

  test('a stream is a slow transfer only until its visitor has caught up', async () => {
    const gate = await startWith((_, response) => response.write(LARGE));
    const { socket } = await dial(gate, requestTo(gate, 'GET /stream'));
    socket.removeAllListeners('data').pause();
    await until(() => gate.books.slowTransfers.size === 1);
    socket.resume();
    await expect.poll(() => socket.bytesRead, { timeout: 30_000 }).toBeGreaterThan(LARGE.length);
    await until(() => gate.books.slowTransfers.size === 0);
    expect(gate.books.open.size).toBe(1);
  });

  test('one large message to all streams at once ends none of them', async () => {
    const streams = [];
    const gate = await startWith((_, response) => {
      streams.push(response);
      response.write('first');
    });
    gate.books.slowTransfers.capacity = 1;
    const wires = [];
    while (wires.length < 6) wires.push(await dial(gate, requestTo(gate, 'GET /stream')));
    await until(() => streams.length === wires.length);
    for (const stream of streams) stream.write(`${'x'.repeat(20_000)}last`);
    for (const wire of wires) await wire.read('last');
    expect([gate.lanes.slowTransfersCut, gate.books.open.size]).toEqual([0, wires.length]);
  });

  test('half-sent bodies earn no room for whole ones', async () => {
    let whole = 0;
    const gate = await startWith((request) => request.resume().on('end', () => whole++));
    const post = (body) => dial(gate, requestTo(gate, 'POST /search', 'Content-Length: 2') + body);
    const uploads = await Promise.all(Array.from({ length: 60 }, () => post('a')));
    await until(() => gate.books.open.size + gate.lanes.queues.size === 60);
    await gate.elapse(3000);
    expect(gate.books.open.size).toBe(60);

    // Time stands still, so no probe makes more room.
    for (const upload of uploads) await upload.send('b');
    await Promise.all(Array.from({ length: 20 }, () => post('ab')));
    await until(() => gate.lanes.queues.size === 72 && whole === 8);
  });

  test('a transfer that queued and has ended keeps no place', async () => {
    const gate = await startWith(
      (request, response) => {
        if (request.method === 'POST') request.resume().on('end', () => response.end(LARGE));
      },
      { maxInFlight: 1 },
    );
    const upload = await dial(gate, `${requestTo(gate, 'POST /', 'Content-Length: 2')}a`);
    upload.socket.pause();
    await until(() => gate.books.open.size === 1);
    await dial(gate, requestTo(gate, 'GET /other'));
    await until(() => gate.lanes.queues.size === 1);
    await gate.elapse(500);
    await upload.send('b');
    await until(() => gate.lanes.queues.size === 1);
    await gate.elapse(11_000);
    await until(() => gate.books.slowTransfers.size === 1);
    upload.socket.destroy();
    await until(() => gate.books.slowTransfers.size === 0);
  });
});

test('an upload is a slow transfer only until the site reads on', async () => {
  let upload;
  const gate = await startTimedGate({
    mode: 'auto',
    site: await startSite((request) => (upload = request)),
  });
  const length = `Content-Length: ${LARGE.length + 1}`;
  const { socket } = await dial(gate, requestTo(gate, 'PUT /file', length));
  socket.write(LARGE);
  await until(() => upload && gate.books.slowTransfers.size === 1);
  upload.resume();
  await expect
    .poll(() => upload.socket.bytesRead, { timeout: 30_000 })
    .toBeGreaterThan(LARGE.length);
  await until(() => gate.books.slowTransfers.size === 0);
  expect(gate.books.open.size).toBe(1);
});
