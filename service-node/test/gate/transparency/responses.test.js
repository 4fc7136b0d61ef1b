/** What the gate makes of an odd response, and of the connection that it came on. */

import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ResponseFilter } from '#service/gate/http/response-filter.js';
import { scratchFolder } from '../../support/folder.js';
import { startGate } from '../../support/gate.js';
import { ask, dial, head, requestTo } from '../../support/http.js';
import { serve, startRawSite, startTcpSite } from '../../support/site.js';
import { CUT_SHORT, MENDED, REFUSED, UNFRAMED, VALID } from './responses.js';

const OK = `${head('HTTP/1.1 200 OK', 'Content-Length: 2')}ok`;
const rawGate = async () => startGate({ site: await startRawSite(), mode: 'open' });

/** One GET, answered with `bytes`. Gives the visitor's response, and the site's connection. */
async function exchange(gate, bytes) {
  const visitor = await dial(gate, requestTo(gate, 'GET /', 'Connection: close'));
  const site = await gate.site.accept();
  await site.read();
  await site.send(bytes);
  return { site, response: await visitor.rest() };
}

test('the filter gives the same bytes and verdict however they arrive', () => {
  const flawed = Object.values({ ...REFUSED, ...CUT_SHORT }).map(([bytes]) => bytes);
  const all = [...Object.values({ ...MENDED, ...VALID, ...UNFRAMED }), ...flawed];
  for (const text of all.filter(({ length }) => length < 1000)) {
    const inPiecesOf = (size) => {
      const [filter, bytes] = [new ResponseFilter('GET'), Buffer.from(text, 'latin1')];
      let passed = '';
      for (let at = 0; at < bytes.length; at += size) {
        passed += filter.take(bytes.subarray(at, at + size)).toString('latin1');
      }
      return { passed, flaw: filter.flaw?.message, isClean: filter.isClean };
    };
    for (let size = 1; size < text.length; size++) {
      expect(inPiecesOf(size), text).toEqual(inPiecesOf(text.length));
    }
  }
});

test('a usual response is not copied', () => {
  const bytes = Buffer.from(OK);
  expect(new ResponseFilter('GET').take(bytes)).toBe(bytes);
});

test('mended headers keep their meaning and their order', async () => {
  const lines = [
    'A: one;',
    '\t two',
    'junk',
    ' more junk',
    'B : \xe9\x01x',
    'Content-Length: 0, 0',
  ];
  const { response } = await exchange(await rawGate(), `HTTP/1.1 404\n${lines.join('\n')}\n\n`);
  expect(response).toBe(
    head('HTTP/1.1 404 ', 'A: one; two', 'B: \xe9 x', 'Content-Length: 0', 'Connection: close'),
  );
});

test('every one of 40,000 headers arrives', async () => {
  const many = Array(40_000).fill('a: b');
  const { response } = await exchange(
    await rawGate(),
    OK.replace('\n', `\n${many.join('\r\n')}\r\n`),
  );
  expect(response.match(/^a: b/gm)).toHaveLength(many.length);
});

test.each(['Content-Length: 5', 'Transfer-Encoding: chunked'])(
  'a 204 with %s is not waited for',
  async (line) => {
    const { response } = await exchange(await rawGate(), head('HTTP/1.1 204 None', line));
    expect(response).toBe(head('HTTP/1.1 204 None', 'Connection: close'));
  },
);

test("a probe reads a mended response, so the site's oddity does not look like an outage", async () => {
  const answer = (socket) =>
    socket
      .on('error', () => {})
      .resume()
      .end(MENDED['a folded header']);
  const gate = await startGate({ site: await serve(createServer(answer)), mode: 'open' });
  const { prober } = gate.core.policy.lanes.site.health;
  expect(await new Promise((resolve) => prober('/', resolve))).toBe('answered');
});

describe('a connection to the site', () => {
  test('is closed after a response that needed mending', async () => {
    const gate = await rawGate();
    for (const [name, bytes] of Object.entries(MENDED)) {
      // On a reused connection, the site would not see this request as a new visitor.
      const { response } = await exchange(gate, bytes);
      expect.soft(response, name).toMatch(/^HTTP\/1.1 200 /);
    }
    expect(gate.site.sockets).toHaveLength(Object.keys(MENDED).length);
  });

  test('is used again after a valid response', async () => {
    const answers = Object.values(VALID);
    const site = await startTcpSite((socket) =>
      socket.on('data', () => socket.write(answers.shift(), 'latin1')),
    );
    const gate = await startGate({ site, mode: 'open' });
    while (answers.length > 0) {
      const visitor = await dial(gate, requestTo(gate, 'GET /', 'Connection: close'));
      expect(await visitor.rest()).toMatch(/^HTTP\/1.1 200 .*ok/s);
    }
    expect(site.sockets).toHaveLength(1);
  });

  test('that speaks while idle is closed, and nobody gets what it said', async () => {
    const gate = await rawGate();
    const { site } = await exchange(gate, OK);
    await site.send(OK.replace('ok', 'no'));
    await site.rest();
    expect((await exchange(gate, OK)).response).toMatch(/ok$/);
  });

  test.each([
    ['a 408', head('HTTP/1.1 408 Request Timeout', 'Connection: close', 'Content-Length: 0')],
    ['the rest of an earlier body', '</html>'],
  ])('that is reused and brings %s is given up for a new one', async (_name, stale) => {
    const gate = await rawGate();
    const { site } = await exchange(gate, OK);
    const reply = ask(gate);
    await site.read();
    await site.send(stale);
    await (await gate.site.accept()).send(OK);
    expect((await reply).text).toBe('ok');
    expect(gate.log).toEqual([]);
  });

  test('on a Unix socket that closes just before the request is written is replaced', async () => {
    const [path, sockets] = [join(scratchFolder(), 'site'), []];
    const server = createServer((socket) =>
      sockets.push(socket.on('data', () => socket.write(OK))),
    );
    await once(server.listen(path), 'listening');
    onTestFinished(() => server.close());
    const gate = await startGate({ site: { url: new URL(`unix:${path}`) }, mode: 'open' });
    await ask(gate);
    // The gate reads the mode in the turn in which it sends, so it cannot notice the close first.
    Object.defineProperty(gate.core.policy, 'mode', {
      get() {
        if (sockets.length === 1) sockets[0].destroy();
        return 'open';
      },
    });
    expect((await ask(gate)).text).toBe('ok');
    expect([sockets.length, gate.log]).toEqual([2, []]);
  });
});

test.each([
  ['asks to close', 'HTTP/1.1', 'Connection: close'],
  ['speaks HTTP/1.0', 'HTTP/1.0', 'Connection: keep-alive'],
])('a client that %s can finish its upload after an early answer', async (_name, version, line) => {
  const gate = await rawGate();
  const body = 'x'.repeat(16e6);
  const lines = [
    `PUT / ${version}`,
    `Host: ${gate.host}`,
    line,
    `Content-Length: ${body.length + 1}`,
  ];
  const visitor = await dial(gate, `${head(...lines)}x`);
  visitor.socket.allowHalfOpen = true;
  (await gate.site.accept()).socket.end(`${head('HTTP/1.0 413 Too Large')}too large`);
  await once(visitor.socket, 'end');
  expect(await visitor.send(body)).toBeFalsy();
  visitor.socket.end();
  expect(await visitor.rest()).toMatch(/^HTTP\/1.1 413 .*too large/s);
});
