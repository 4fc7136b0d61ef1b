/** What crosses the gate, checked on the bytes. */

import { describe, expect, test } from 'vitest';
import { startGate } from '../support/gate.js';
import { ask, chunk, dial, head, requestTo } from '../support/http.js';
import { startRawSite, startSite } from '../support/site.js';
import { altered, bearing, buyPass, mintTokens, spend } from '../support/tokens.js';

const KEEP_ALIVE = 'Connection: keep-alive';
const CLOSE = 'Connection: close';
const ADDRESS = ['X-Forwarded-For: 192.0.2.1', 'X-Real-IP: 192.0.2.1'];
const GATE_HOP = [KEEP_ALIVE, 'Keep-Alive: timeout=120'];

/** Sends a request through a gate, and returns both ends and the head that the site got. */
async function through(request, settings = { mode: 'open' }) {
  const gate = await startGate({ site: await startRawSite(), ...settings });
  const visitor = await dial(gate, await request(gate));
  const site = await gate.site.accept();
  return { gate, visitor, site, received: await site.read() };
}

describe('a request', () => {
  test.each([
    'GET //double//slash',
    'GET /a/../b/./c/..',
    'GET /a;b=c?d;e=f&&g',
    'GET /%2e%2E/%2f%00%zz%',
    'GET /caf%C3%a9?%FF%80',
    'GET /a\\b|{c}"<d>?#e',
    'GET /?',
    'GET /.well-known/security.txt',
    'OPTIONS *',
  ])('keeps its target byte for byte: %j', async (line) => {
    const { gate, received } = await through((gate) => requestTo(gate, line));
    expect(received).toBe(
      requestTo(gate, line, ...ADDRESS, line.startsWith('GET') ? KEEP_ALIVE : CLOSE),
    );
  });

  test('with high bytes in its target that are not UTF-8 is told why it is refused', async () => {
    const gate = await startGate({ mode: 'open' });
    const visitor = await dial(gate, requestTo(gate, 'GET /?q=caf\xe9'));
    expect(await visitor.rest()).toMatch(/^HTTP\/1.1 400.*percent-encode/s);
    expect(gate.site.sockets).toEqual([]);
  });

  test('keeps Host, the case, order, repeats and bytes of headers, and gains only an address', async () => {
    const lines = [
      'POST / HTTP/1.1',
      'x-LOWER: 1',
      'hOsT: WWW.Example.test:8080',
      'Accept: a',
      'X-Lower: 2',
      'X-Empty: ',
      'Content-Length: 2',
      'X-Bytes: \xc3\xa9\xff',
    ];
    const { received, site } = await through(() => `${head(...lines)}ok`);
    expect(received).toBe(head(...lines, ...ADDRESS, CLOSE));
    expect(await site.read('ok')).toBe('ok');
  });

  test('keeps all of 2,500 headers', async () => {
    const many = Array(2500).fill('a: b');
    const { gate, received } = await through((gate) => requestTo(gate, 'GET /', ...many));
    expect(received).toBe(requestTo(gate, 'GET /', ...many, ...ADDRESS, KEEP_ALIVE));
  });

  test('loses hop-by-hop headers, but Connection cannot strike Host or the length', async () => {
    const hop = [
      'Connection: X-Hop, Host, content-length',
      'X-Hop: 1',
      'Keep-Alive: timeout=5',
      'Proxy-Authorization: Basic eA==',
      'Proxy-Connection: close',
      'TE: trailers',
      'Upgrade: websocket',
    ];
    const { gate, received } = await through(
      (gate) => `${requestTo(gate, 'GET /', ...hop, 'Content-Length: 1')}x`,
    );
    expect(received).toBe(requestTo(gate, 'GET /', 'Content-Length: 1', ...ADDRESS, CLOSE));
  });

  test.each([
    ['POST', [], '', 'Content-Length: 0'],
    ['GET', ['Transfer-Encoding: Chunked'], chunk('x') + chunk(''), 'Transfer-Encoding: chunked'],
  ])('by %s with %j is framed beyond doubt', async (method, headers, body, framing) => {
    const { gate, received, site } = await through(
      (gate) => requestTo(gate, `${method} /`, ...headers) + body,
    );
    expect(received).toBe(requestTo(gate, `${method} /`, ...ADDRESS, framing, CLOSE));
    expect(await site.read(body)).toBe(body);
  });

  test.each(['open', 'siege'])(
    "in %s mode brings the site its own Authorization and cookies, and nothing of Postern's",
    async (mode) => {
      const { gate, received } = await through(
        async (gate) => {
          const [[token], pass] = [await mintTokens(gate), await buyPass(gate)];
          return requestTo(
            gate,
            'GET /',
            'Authorization: Basic dTpw',
            `Authorization: PrivateToken token="${token}"`,
            `Postern-Token: ${token}`,
            'POSTERN-Grant: 10',
            'Postern_Lane: member',
            `Cookie: a=1; ${pass}; notpostern=2`,
            `Cookie: ${pass}; b=postern=3; postern-waiting=1`,
            `Cookie: ${pass}`,
          );
        },
        { mode },
      );
      const own = ['Authorization: Basic dTpw', 'Cookie: a=1; notpostern=2', 'Cookie: b=postern=3'];
      expect(received).toBe(requestTo(gate, 'GET /', ...own, ...ADDRESS, KEEP_ALIVE));
    },
  );
});

describe('a response', () => {
  const get = (gate) => requestTo(gate, 'GET /');
  const OWN = [
    'set-COOKIE: a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT',
    'X-Bytes: \xc3\xa9\xff',
    'Set-Cookie: b=2',
    'Location: //elsewhere/../x',
  ];

  test.each([
    ['a length', ['Content-Length: 2'], [], 'ok'],
    ['chunks', [], ['Transfer-Encoding: chunked'], chunk('ok') + chunk('')],
  ])('with %s keeps its status, headers and several Set-Cookie', async (_name, ...framing) => {
    const [length, coding, body] = framing;
    const { visitor, site } = await through(get);
    const lines = ['HTTP/1.1 299 Quite Fine', ...length, ...OWN];
    site.send(head(...lines, ...coding) + body);
    expect(await visitor.read()).toBe(head(...lines, ...GATE_HOP, ...coding));
    expect(await visitor.read(body)).toBe(body);
  });

  test('loses hop-by-hop and Postern-* headers', async () => {
    const { visitor, site } = await through(get);
    const hop = ['Connection: close, X-Hop', 'X-Hop: 1', 'Postern-Refusal: token-needed'];
    site.send(head('HTTP/1.1 200 OK', ...hop, 'Keep-Alive: timeout=1', 'Content-Length: 0'));
    expect(await visitor.read()).toBe(head('HTTP/1.1 200 OK', 'Content-Length: 0', ...GATE_HOP));
  });

  test("delivers the pass beside the site's own cookies", async () => {
    const site = await startSite((_, response) => response.setHeader('Set-Cookie', 'a=1').end());
    const gate = await startGate({ site });
    const { headers } = await spend(gate, (await mintTokens(gate))[0]);
    expect(headers['set-cookie']).toEqual(['a=1', expect.stringMatching(/^postern=/)]);
  });

  test.each([
    ['HEAD', '200 OK', ['Content-Length: 1234']],
    ['HEAD', '200 OK', []],
    ['GET', '204 No Content', []],
    ['GET', '304 Not Modified', ['ETag: "x"', 'Content-Length: 1234']],
  ])('to %s with %s and %j has no body, and both connections go on', async (method, ...answer) => {
    const lines = [`HTTP/1.1 ${answer[0]}`, ...answer[1]];
    const { gate, visitor, site } = await through((gate) => requestTo(gate, `${method} /`));
    site.send(head(...lines));
    expect(await visitor.read()).toMatch(`${lines.join('\r\n')}\r\n${KEEP_ALIVE}`);
    visitor.send(requestTo(gate, 'GET /.well-known/postern/work'));
    expect(await visitor.read()).toMatch(/^HTTP\/1.1 200/);
  });

  test('to an HTTP/1.0 visitor comes without chunks or 100 Continue', async () => {
    const { visitor, site } = await through(
      ({ host }) =>
        `${head('POST / HTTP/1.0', `Host: ${host}`, 'Expect: 100-continue', 'Content-Length: 1')}x`,
    );
    site.send(head('HTTP/1.1 200 OK', 'Transfer-Encoding: chunked') + chunk('ok') + chunk(''));
    expect(await visitor.rest()).toBe(`${head('HTTP/1.1 200 OK', 'Connection: close')}ok`);
  });
});

test.each(['caf\xc3\xa9', '\xe6\x97\xa5', '\xff'])(
  'the file name %j crosses intact both ways, ahead of the length',
  async (name) => {
    const [length, file] = ['Content-Length: 1', `Content-Disposition: inline; filename="${name}"`];
    const { gate, visitor, site, received } = await through(
      (gate) => `${requestTo(gate, 'PUT /', length, file)}x`,
    );
    expect(received).toBe(requestTo(gate, 'PUT /', file, length, ...ADDRESS, CLOSE));
    site.send(`${head('HTTP/1.1 200 OK', length, file)}x`);
    expect(await visitor.read()).toBe(head('HTTP/1.1 200 OK', file, length, ...GATE_HOP));
  },
);

describe('a calm gate', () => {
  test('sets no cookie, checks nothing and spends nothing', async () => {
    const gate = await startGate({ mode: 'open' });
    const [token] = await mintTokens(gate);
    for (const headers of [{}, bearing(token), bearing(altered(token, -1))]) {
      const reply = await ask(gate, '/', { headers: { ...headers, cookie: 'postern=junk' } });
      expect(reply.status).toBe(200);
      expect(reply.headers).not.toHaveProperty('set-cookie');
    }
    gate.core.policy.mode = 'siege';
    expect((await ask(gate)).code).toBe('token-needed');
    expect((await spend(gate, token)).status).toBe(200);
  });

  test.each([
    [200, 'text/html; charset=utf-8', true],
    [404, 'TEXT/HTML', true],
    [401, 'text/html', false],
    [200, 'image/png', false],
    [200, 'application/json', false],
  ])('adds its challenge to pages only: %i %s', async (status, type, added) => {
    const site = await startSite((_request, response) => {
      response.writeHead(status, { 'content-type': type }).end();
    });
    const { headers } = await ask(await startGate({ site, mode: 'open' }));
    expect(headers['www-authenticate']?.startsWith('PrivateToken ') ?? false).toBe(added);
  });
});
