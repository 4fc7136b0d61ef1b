import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { listen } from '#service/common/http/listener.js';
import { addressOf, startGate } from '../support/gate.js';
import { ask, dial, head, requestTo } from '../support/http.js';
import { startRawSite, startSite } from '../support/site.js';
import { bearing, buyPass, mintTokens } from '../support/tokens.js';

const UPGRADE = ['Connection: Upgrade', 'Upgrade: websocket'];
const SWITCHING = head('HTTP/1.1 101 Switching Protocols', ...UPGRADE);
const ADDRESS = ['X-Forwarded-For: 192.0.2.1', 'X-Real-IP: 192.0.2.1'];

describe('a WebSocket', () => {
  async function echoGate(settings) {
    const site = await startSite();
    new WebSocketServer({ server: site.server }).on('connection', (socket, request) => {
      site.seen.push(request);
      socket.on('message', (data) => socket.send(data));
    });
    return startGate({ site, ...settings });
  }

  async function converse(gate, headers) {
    const socket = new WebSocket(`ws://${gate.host}/live`, { headers });
    onTestFinished(() => socket.terminate());
    const [[handshake]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
    for (const message of [Buffer.from('hello'), Buffer.alloc(2_000_000, 'large')]) {
      socket.send(message);
      const [echo] = await once(socket, 'message');
      expect(echo.equals(message)).toBe(true);
    }
    return handshake.headers['set-cookie'];
  }

  test('passes a calm gate', async () => {
    expect(await converse(await echoGate({ mode: 'open' }))).toBeUndefined();
  });

  test('is admitted by token, and its handshake delivers the pass', async () => {
    const gate = await echoGate();
    const cookies = await converse(gate, bearing((await mintTokens(gate))[0]));
    expect(cookies).toEqual([expect.stringMatching(/^postern=/)]);
    expect(gate.site.seen[0].headers).not.toHaveProperty('authorization');
  });

  test('is admitted by pass, and takes one request of it but no slot', async () => {
    const gate = await echoGate({ passConcurrency: 1, passRequests: 2 });
    const headers = { cookie: await buyPass(gate) };
    await converse(gate, headers);
    await converse(gate, headers);
    expect((await ask(gate, '/', { headers })).code).toBe('pass-used-up');
    expect(gate.site.seen[0].headers).not.toHaveProperty('cookie');
  });

  test('is refused without either, and the connection closed', async () => {
    const gate = await echoGate();
    const handshake = requestTo(gate, 'GET /', ...UPGRADE, 'Sec-Fetch-Mode: websocket');
    const visitor = await dial(gate, handshake);
    expect(await visitor.rest()).toMatch(/^HTTP\/1.1 401.*www-authenticate: PrivateToken/s);
    expect(gate.site.sockets).toEqual([]);
  });

  async function handshake(following = '') {
    const gate = await startGate({ site: await startRawSite(), mode: 'open' });
    const visitor = await dial(gate, requestTo(gate, 'GET /', ...UPGRADE) + following);
    const site = await gate.site.accept();
    expect(await site.read()).toBe(requestTo(gate, 'GET /', ...ADDRESS, ...UPGRADE));
    return { visitor, site };
  }

  test('loses no bytes that come right after either half of the handshake', async () => {
    const { visitor, site } = await handshake('early up.');
    await site.send(`${SWITCHING}early down.`);
    expect(await visitor.read('down.')).toBe(`${SWITCHING}early down.`);
    await visitor.send('late up.');
    expect(await site.read('late up.')).toBe('early up.late up.');
  });

  test('that the site refuses gets its whole answer, and opens no tunnel', async () => {
    const { visitor, site } = await handshake(head('GET /smuggled HTTP/1.1', 'Host: a'));
    const body = 'no'.repeat(500_000);
    await site.send(head('HTTP/1.1 403 Forbidden', `Content-Length: ${body.length}`) + body);
    expect(await visitor.read()).toMatch(/^HTTP\/1.1 403.*Connection: close/s);
    expect((await visitor.rest()).length).toBe(body.length);
    site.socket.end();
    expect(await site.rest()).toBe('');
  });

  test.each([
    ['visitor', 'site', 'destroy'],
    ['visitor', 'site', 'resetAndDestroy'],
    ['site', 'visitor', 'destroy'],
    ['site', 'visitor', 'resetAndDestroy'],
  ])('closed by the %s is closed for the %s (%s)', async (closer, other, how) => {
    const ends = await handshake();
    await ends.site.send(SWITCHING);
    await ends.visitor.read();
    ends[closer].socket[how]();
    expect(await ends[other].rest()).toBe('');
  });

  test('whose visitor leaves before the site answers frees the site', async () => {
    const { visitor, site } = await handshake();
    visitor.socket.destroy();
    expect(await site.rest()).toBe('');
  });

  test('behind an unanswered request closes the connection, and the gate goes on', async () => {
    const gate = await startGate({ site: await startSite(() => {}), mode: 'open' });
    const both = requestTo(gate, 'GET /') + requestTo(gate, 'GET /', ...UPGRADE);
    expect(await (await dial(gate, both)).rest()).toBe('');
    expect((await ask(gate, '/.well-known/postern/work')).status).toBe(200);
  });

  test('whose handshake stalls is subject to the idle limit', async () => {
    const shortenLimit = ({ socket }) => socket.setTimeout(1);
    const listener = await listen(shortenLimit, { host: '127.0.0.1', port: 0, log: () => {} });
    onTestFinished(() => listener.close());
    const gate = addressOf(listener.address);
    expect(await (await dial(gate, requestTo(gate, 'GET /', ...UPGRADE))).rest()).toBe('');
  });
});

describe('no other tunnel opens', () => {
  const H2C = ['Connection: Upgrade, HTTP2-Settings', 'Upgrade: h2c', 'HTTP2-Settings: AAMA'];

  test.each([
    ['an h2c upgrade', 'GET', H2C, ''],
    ['an h2c upgrade with a body', 'POST', H2C, 'body'],
    ['a WebSocket handshake with a body', 'GET', UPGRADE, 'body'],
  ])('%s is served as a plain request', async (_name, method, headers, body) => {
    const gate = await startGate({ site: await startRawSite() });
    const length = `Content-Length: ${body.length}`;
    const cookie = `Cookie: ${await buyPass(gate)}`;
    const visitor = await dial(
      gate,
      requestTo(gate, `${method} /`, ...headers, cookie, length) + body,
    );
    const site = await gate.site.accept();
    expect(await site.read(`\r\n\r\n${body}`)).toBe(
      requestTo(
        gate,
        `${method} /`,
        length,
        ...ADDRESS,
        `Connection: ${body ? 'close' : 'keep-alive'}`,
      ) + body,
    );
    await site.send(head('HTTP/1.1 204 No Content'));
    expect(await visitor.read()).toMatch(/^HTTP\/1.1 204/);
    await visitor.send(requestTo(gate, 'GET /'));
    expect(await visitor.read()).toContain('token-needed');
  });

  test('CONNECT gets 501, and the connection is closed', async () => {
    const gate = await startGate({ mode: 'open' });
    const visitor = await dial(gate, requestTo(gate, `CONNECT ${gate.site.url.host}`));
    expect(await visitor.rest()).toMatch(/^HTTP\/1.1 501 /);
    expect(gate.site.sockets).toEqual([]);
  });
});
