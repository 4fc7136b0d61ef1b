/** Whose limit runs while the gate waits. */

import { describe, expect, onTestFinished, test } from 'vitest';
import { listen } from '#service/common/http/listener.js';
import { siteLimitMs } from '#service/gate/http/site-timer.js';
import { addressOf, startGate } from '../../support/gate.js';
import { ask, chunk, dial, head, requestTo, until } from '../../support/http.js';
import { GREETING, greet, startRawSite, startSite } from '../../support/site.js';

const TIMED_OUT = { status: 504, code: 'site-slow' };
const UPGRADE = ['Connection: Upgrade', 'Upgrade: websocket'];
const CHUNKED = 'Transfer-Encoding: chunked';

test('the limit is 280 seconds, or none in open mode, unless it is set', () => {
  const limits = [undefined, 0, 7].map((set) => [siteLimitMs(set, false), siteLimitMs(set, true)]);
  expect(limits).toEqual([
    [280_000, 0],
    [0, 0],
    [7000, 7000],
  ]);
});

describe("the site's timer", () => {
  const startSilentAt = (path) =>
    startSite((request, response) => request.url === path || greet(request, response));

  test('is changed by a reload, and the log names the setting', async () => {
    const gate = await startGate({ site: await startSilentAt('/'), mode: 'open' });
    gate.core.reconfigure({ upstreamTimeout: 1 });
    expect(await ask(gate)).toMatchObject(TIMED_OUT);
    expect(gate.log).toEqual([expect.stringMatching(/silent for 1 s.*--upstream-timeout/)]);
  });

  test('stands still while an upload stalls, and runs again when that is whole', async () => {
    const site = await startSilentAt('/silent');
    const gate = await startGate({ site, mode: 'open', upstreamTimeout: 1 });
    const begin = (path, part) =>
      dial(gate, requestTo(gate, `PUT ${path}`, 'Content-Length: 2') + part);
    const [half, unbegun, unanswered] = [
      await begin('/', 'a'),
      await begin('/', ''),
      await begin('/silent', 'a'),
    ];
    await until(() => site.seen.length === 3);
    // A later request that times out shows that the limit has passed.
    expect(await ask(gate, '/silent')).toMatchObject(TIMED_OUT);
    await Promise.all([half.send('b'), unbegun.send('ab'), unanswered.send('b')]);
    for (const it of [half, unbegun]) expect(await it.read(GREETING)).toMatch(/^HTTP\/1.1 200/);
    expect(await unanswered.read()).toMatch(/^HTTP\/1.1 504/);
  });

  test('stands still while the gate holds back the end of an upload', async () => {
    const site = await startSilentAt('/silent');
    const gate = await startGate({ site, mode: 'auto', upstreamTimeout: 1 });
    const visitor = await dial(gate, `${requestTo(gate, 'PUT /', 'Content-Length: 2')}a`);
    await until(() => site.seen.length === 1);
    const job = gate.core.policy.lanes.site.books.open.loser;
    const { finishUpload } = job;
    const heldBack = new Promise((resolve) => Object.assign(job, { finishUpload: resolve }));
    await visitor.send('b');
    const send = await heldBack;
    expect(await ask(gate, '/silent')).toMatchObject(TIMED_OUT);
    Object.assign(job, { finishUpload }).finishUpload(send);
    expect(await visitor.read(GREETING)).toMatch(/^HTTP\/1.1 200/);
  });

  test('runs while the site reads no more of an upload', async () => {
    const gate = await startGate({
      site: await startSilentAt('/'),
      mode: 'open',
      upstreamTimeout: 1,
    });
    const reply = await ask(gate, '/', { method: 'PUT', body: Buffer.alloc(32e6) });
    expect(reply).toMatchObject(TIMED_OUT);
  });
});

describe("the listener's idle limit", () => {
  /** `expire` acts as if the visitor's connection had been silent for the whole limit. */
  async function begin(line, headers, body, settings) {
    const gate = await startGate({ site: await startRawSite(), mode: 'open', ...settings });
    let socket;
    const handle = (request, response) => {
      socket = request.socket;
      gate.core.handle(request, response);
    };
    const listener = await listen(handle, { host: '127.0.0.1', port: 0, log() {} });
    onTestFinished(() => listener.close());
    const visitor = await dial(
      addressOf(listener.address),
      requestTo(gate, line, ...headers) + body,
    );
    const site = await gate.site.accept();
    await site.read();
    const expire = () => socket.emit('timeout') && (socket.destroyed ? 'closed' : 'open');
    return { visitor, site, socket, expire };
  }

  test.each([
    ['a page', 'GET /', [], ''],
    ['a whole upload', 'PUT /', ['Content-Length: 1'], 'a'],
    ['a WebSocket handshake', 'GET /', UPGRADE, ''],
  ])('spares a visitor who waits for the answer to %s', async (_name, ...request) => {
    const { visitor, site, expire } = await begin(...request);
    expect([expire(), expire()]).toEqual(['open', 'open']);
    await site.send(head('HTTP/1.1 204 No Content'));
    expect(await visitor.read()).toMatch(/^HTTP\/1.1 204/);
  });

  test('ends an upload that has stalled', async () => {
    const { expire } = await begin('PUT /', ['Content-Length: 2'], 'a');
    expect(expire()).toBe('closed');
  });

  test('ends a download that is not read', async () => {
    const { visitor, site, socket, expire } = await begin('GET /', [], '');
    visitor.socket.pause();
    site.send(head('HTTP/1.1 200 OK') + 'x'.repeat(32e6));
    await until(() => socket.writableNeedDrain && expire() === 'closed');
    expect(socket.destroyed).toBe(true);
  });

  test.each([
    [undefined, ['open', 'open', 'open']],
    [280, ['closed', 'closed', 'closed']],
    [700, ['open', 'open', 'closed']],
  ])('with a timeout of %s leaves a paused response %j', async (upstreamTimeout, states) => {
    const { visitor, site, expire } = await begin('GET /', [], '', { upstreamTimeout });
    await site.send(head('HTTP/1.1 200 OK', CHUNKED) + chunk('first'));
    await visitor.read('first');
    expect(states.map(expire)).toEqual(states);
  });
});
