/** No framing lets a request reach the site unjudged, or a response reach the wrong visitor. */

import { describe, expect, test } from 'vitest';
import { startGate } from '../../support/gate.js';
import { ask, chunk, dial, head, requestTo } from '../../support/http.js';
import { GREETING, startRawSite } from '../../support/site.js';
import { SITE } from '../../support/tokens.js';
import { IN_NODE, LISTENERS, startMiddleware } from './fixtures.js';

/** In a siege, only the carrier may pass. */
const rules = [{ path: '/carrier', token: 'exempt' }];
const site = { host: SITE };
const HIDDEN = requestTo(site, 'GET /hidden');
const LAST = requestTo(site, 'GET /carrier?last', 'Connection: close');
const CHUNKED = 'Transfer-Encoding: chunked';
const END = chunk('');
const carrier = (...headers) => requestTo(site, 'POST /carrier', ...headers);

const AMBIGUOUS_HEADS = {
  'two lengths': ['Content-Length: 0', `Content-Length: ${HIDDEN.length}`],
  'a list of lengths': ['Content-Length: 5, 5'],
  'a signed length': ['Content-Length: +5'],
  'a negative length': ['Content-Length: -5'],
  'a length in hexadecimal': ['Content-Length: 0x5'],
  'a length that wraps round': [`Content-Length: ${2n ** 64n + 5n}`],
  'a length, then chunks': ['Content-Length: 5', CHUNKED],
  'chunks, then a length': [CHUNKED, 'Content-Length: 5'],
  'chunks twice': [CHUNKED, CHUNKED],
  'chunks, then another coding': [CHUNKED, 'Transfer-Encoding: identity'],
  'a coding that ends like chunks': ['Transfer-Encoding: xchunked'],
  'an empty coding': ['Transfer-Encoding:', 'Content-Length: 5'],
  'a vertical tab in the coding': ['Transfer-Encoding:\vchunked'],
  'a space before the colon': ['Transfer-Encoding : chunked'],
  'a folded coding': ['Transfer-Encoding:', ' chunked'],
  'a coding behind a bare line feed': [`X: y\n${CHUNKED}`, 'Content-Length: 5'],
  'a coding behind a bare carriage return': [`X: y\r${CHUNKED}`, 'Content-Length: 5'],
};

const BAD_CHUNKS = {
  'a size that is no number': `z\r\nx\r\n${END}`,
  'a size with a prefix': `0x1\r\nx\r\n${END}`,
  'a negative size': `-1\r\nx\r\n${END}`,
  'a size that wraps round': `10000000000000001\r\nx\r\n${END}`,
  'more data than its size': `1\r\nxyz\r\n${END}`,
  'a size ended by a line feed': `1\nx\r\n${END}`,
  'a line feed in an extension': `1;a\nb\r\nx\r\n${END}`,
  'data with no line end': `1\r\nx${END}`,
  'a request for a trailer': '0\r\n',
};

/** Sends `text` and a last request, and gives the status of each response. */
async function statusesFor(gate, text) {
  const answers = await (await dial(gate, text + LAST)).rest();
  return Array.from(answers.matchAll(/HTTP\/1\.1 (\d{3}) /g), ([, status]) => Number(status));
}

const urlsSeen = ({ site }) => site.seen.map(({ url }) => url);

describe.each(LISTENERS)('through %s', (_name, start) => {
  test('a head that frames its body in two ways is refused', async () => {
    const gate = await start({ rules });
    const requests = {
      ...Object.fromEntries(
        Object.entries(AMBIGUOUS_HEADS).map(([name, headers]) => [name, carrier(...headers)]),
      ),
      'chunks in HTTP/1.0': carrier(CHUNKED, 'Connection: keep-alive').replace('1.1', '1.0'),
    };
    for (const [name, request] of Object.entries(requests)) {
      const [status] = await statusesFor(gate, request + END + HIDDEN);
      expect.soft([400, 501], name).toContain(status);
      expect
        .soft(
          urlsSeen(gate).filter((url) => url !== '/carrier?last'),
          name,
        )
        .toEqual([]);
    }
    expect((await ask(gate, '/carrier')).text).toBe(GREETING);
  });

  test('a request inside a body stays a body, whatever Connection strikes', async () => {
    const bodies = [];
    const gate = await start({ rules }, async (request, response) => {
      bodies.push((await request.setEncoding('latin1').toArray()).join(''));
      response.end();
    });
    const strike = 'Connection: keep-alive, Content-Length, Transfer-Encoding';
    const requests = ['POST', 'GET'].flatMap((method) => [
      requestTo(site, `${method} /carrier`, strike, `Content-Length: ${HIDDEN.length}`) + HIDDEN,
      requestTo(site, `${method} /carrier`, strike, CHUNKED) + chunk(HIDDEN) + END,
    ]);
    expect(await statusesFor(gate, requests.join(''))).toEqual([200, 200, 200, 200, 200]);
    expect(bodies).toEqual([HIDDEN, HIDDEN, HIDDEN, HIDDEN, '']);
  });

  test('a request behind an admitted one is judged alone, after an offer of h2c too', async () => {
    const gate = await start({ rules });
    const offer = requestTo(site, 'GET /carrier', 'Connection: Upgrade', 'Upgrade: h2c');
    expect(await statusesFor(gate, carrier(CHUNKED) + END + HIDDEN)).toEqual([200, 503, 200]);
    const visitor = await dial(gate, offer);
    await visitor.read(GREETING);
    await visitor.send(HIDDEN);
    await visitor.read('HTTP/1.1 503 ');
    expect(urlsSeen(gate)).toEqual(['/carrier', '/carrier?last', '/carrier']);
    if (start !== startMiddleware) expect(gate.site.seen[2].headers.upgrade).toBeUndefined();
  });
});

test.each(IN_NODE)('%s ends a connection at a bad chunk, its body unfinished', async (_, start) => {
  const gate = await start({ rules });
  for (const [name, chunks] of Object.entries(BAD_CHUNKS)) {
    const visitor = await dial(gate, carrier(CHUNKED) + chunk('good'));
    await expect.poll(() => urlsSeen(gate), { interval: 2, timeout: 30_000 }).toHaveLength(1);
    await visitor.send(chunks + HIDDEN + LAST);
    expect.soft(await visitor.rest(), name).toMatch(/^HTTP\/1.1 400 /);
    expect
      .soft(
        gate.site.seen.splice(0).map(({ complete }) => complete),
        name,
      )
      .toEqual([false]);
  }
});

test("the middleware refuses headers past the count at which the app's server hides them", async () => {
  const app = await startMiddleware({ rules });
  const padded = (count) => carrier(...Array(count).fill('a: b'), 'Content-Length: 1');
  expect(await statusesFor(app, `${padded(900)}x${padded(2500)}x`)).toEqual([200, 400, 200]);
});

test('the middleware lets nothing but a WebSocket handshake take a connection', async () => {
  const app = await startMiddleware({ rules });
  app.server.on('upgrade', (request, socket) =>
    app.gate.upgrade(request, () => socket.end(head('HTTP/1.1 101 Switching Protocols'))),
  );
  for (const [status, method, ...headers] of [
    [101, 'GET', 'Upgrade: websocket'],
    [400, 'GET', 'Upgrade: websocket, h2c'],
    [400, 'GET', 'Upgrade: websocket', CHUNKED],
    [400, 'POST', 'Upgrade: websocket'],
  ]) {
    const request = requestTo(site, `${method} /carrier`, 'Connection: Upgrade', ...headers);
    expect.soft(await statusesFor(app, request), `${method} ${headers}`).toEqual([status]);
  }
});

describe('between the proxy and the site', () => {
  const OK = (body) => head('HTTP/1.1 200 OK', `Content-Length: ${body.length}`) + body;
  const rawGate = async () => startGate({ site: await startRawSite(), rules });

  test('chunks are framed anew, without extensions or trailers', async () => {
    const gate = await rawGate();
    const trailers = head('0', 'Postern-Grant: 10', 'Host: other.test');
    await dial(gate, `${carrier(CHUNKED, 'Trailer: Host')}001;a="b"\r\nx\r\n${trailers}`);
    const sent = await (await gate.site.accept()).read(`\r\n${END}`);
    const address = ['X-Forwarded-For: 192.0.2.1', 'X-Real-IP: 192.0.2.1'];
    expect(sent).toBe(carrier(...address, CHUNKED, 'Connection: close') + chunk('x') + END);
  });

  test('a response with both a length and chunks gives 502', async () => {
    const gate = await rawGate();
    const reply = ask(gate, '/carrier');
    const wire = await gate.site.accept();
    await wire.send(head('HTTP/1.1 200 OK', 'Content-Length: 5', CHUNKED) + END);
    expect((await reply).status).toBe(502);
  });

  test.each([
    ['GET', OK('first')],
    ['HEAD', head('HTTP/1.1 200 OK', `Content-Length: ${OK('planted').length}`)],
  ])('a second response to one %s reaches nobody', async (method, first) => {
    const gate = await rawGate();
    const visitor = await dial(gate, requestTo(site, `${method} /carrier`, 'Connection: close'));
    const wire = await gate.site.accept();
    await wire.read();
    await wire.send(first + OK('planted'));
    expect(await visitor.rest()).not.toContain('planted');
    await wire.rest();

    const next = ask(gate, '/carrier');
    await (await gate.site.accept()).send(OK('second'));
    expect((await next).text).toBe('second');
  });
});
