import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MEDIA_TYPES, ROUTES } from '#sdk/wire/names.js';
import { parseProxyLine, readProxyLine } from '#service/common/http/proxy-line.js';
import { startGate } from '../support/gate.js';
import { dial, head, requestTo } from '../support/http.js';
import { GREETING, startRawSite } from '../support/site.js';
import { altered, mintTokens, orderFrom, SITE } from '../support/tokens.js';

const hex = (number) => number.toString(16);
const lineFor = (circuit) =>
  `PROXY TCP6 fc00:dead:beef:4dad::${hex(circuit >>> 16)}:${hex(circuit & 0xffff)} ::1 ${circuit & 0xffff} 80\r\n`;
const parse = (text) => parseProxyLine(Buffer.from(text, 'latin1'));

describe('the parser', () => {
  const SEEDED = { seed: 9577, numRuns: 500 };
  const circuits = fc.integer({ min: 0, max: 2 ** 32 - 1 });
  const bytes = fc.uint8Array({ maxLength: 200 }).map((a) => Buffer.from(a).toString('latin1'));

  test("reads tor's line for any circuit, whatever follows, and waits for any part of it", () => {
    const property = fc.property(circuits, bytes, fc.nat(), (circuit, rest, cut) => {
      const line = lineFor(circuit);
      expect(parse(line + rest)).toEqual({ circuit, length: line.length });
      expect(parse(line.slice(0, cut % line.length))).toBe('incomplete');
    });
    fc.assert(property, SEEDED);
  });

  test('decides within 107 bytes of a damaged line, and never changes its mind', () => {
    const property = fc.property(circuits, fc.nat(60), bytes, bytes, (circuit, at, junk, rest) => {
      const text = lineFor(circuit).slice(0, at) + junk + lineFor(circuit).slice(at);
      const verdict = parse(text);
      if (verdict === 'incomplete') expect(text.length).toBeLessThan(107);
      else expect(parse(text + rest)).toEqual(verdict);
    });
    fc.assert(property, SEEDED);
  });

  test('takes exactly the line off a stream, however the reads are split', async () => {
    const sizes = fc.array(fc.integer({ min: 1, max: 30 }));
    const property = fc.asyncProperty(circuits, bytes, sizes, async (circuit, rest, reads) => {
      const stream = new PassThrough();
      const outcome = new Promise((resolve) => {
        readProxyLine(stream, (line) => resolve(Promise.all([line.circuit, buffer(stream)])));
      });
      const unsent = [...Buffer.from(lineFor(circuit) + rest, 'latin1')];
      for (const size of [...reads, unsent.length]) {
        stream.write(Buffer.from(unsent.splice(0, size)));
        await new Promise(setImmediate);
      }
      stream.end();
      expect(await outcome).toEqual([circuit, Buffer.from(rest, 'latin1')]);
    });
    await fc.assert(property, SEEDED);
  });

  test.each([
    'PROXY TCP4 192.0.2.1 192.0.2.2 1 80\r\n',
    'PROXY TCP6 2001:db8::1:2 ::1 1 80\r\n',
    'PROXY UNKNOWN\r\n',
    `${'PROXY UNKNOWN'.padEnd(105)}\r\n`,
  ])('finds no circuit in %j', (line) => {
    expect(parse(line)).toEqual({ circuit: undefined, length: line.length });
  });
});

describe('a gate that expects the line', () => {
  const calmGate = (settings) => startGate({ mode: 'open', proxyProtocol: true, ...settings });

  test.each([
    ['shares a read with the request', (line, request) => [line + request]],
    ['comes alone', (line, request) => [line, request]],
    ['is split across reads', (line, request) => [...line.slice(0, -1), `\n${request}`]],
    ['brings half the request', (line, request) => [line + request.slice(0, 9), request.slice(9)]],
  ])('serves a connection whose line %s', async (_name, pieces) => {
    const gate = await calmGate();
    const visitor = await dial(gate);
    for (const piece of pieces(lineFor(7), requestTo(gate, 'GET /'))) {
      await visitor.send(piece);
      await new Promise(setImmediate);
    }
    expect(await visitor.read(GREETING)).toMatch(/^HTTP\/1.1 200/);
    await visitor.send(requestTo(gate, 'GET /'));
    expect(await visitor.read(GREETING)).toMatch(/^HTTP\/1.1 200/);
    const address = ['X-Forwarded-For', '192.0.2.1', 'X-Real-IP', '192.0.2.1'];
    expect(gate.site.seen[0].rawHeaders).toEqual([
      'Host',
      gate.host,
      ...address,
      'Connection',
      'keep-alive',
    ]);
  });

  test('keeps the order of a large upload that starts in the same read', async () => {
    const gate = await calmGate({ site: await startRawSite() });
    const body = `${Array.from({ length: 300_000 }, (_, index) => index)}.`;
    const upload = requestTo(gate, 'PUT /', `Content-Length: ${body.length}`) + body;
    const [, site] = await Promise.all([dial(gate, lineFor(7) + upload), gate.site.accept()]);
    await site.read();
    expect((await site.read('.')) === body).toBe(true);
  });

  test('carries a WebSocket that starts in the same read', async () => {
    const gate = await calmGate({ site: await startRawSite() });
    const upgrade = ['Connection: Upgrade', 'Upgrade: websocket'];
    const visitor = await dial(gate, `${lineFor(7)}${requestTo(gate, 'GET /', ...upgrade)}early,`);
    const site = await gate.site.accept();
    await site.read();
    await site.send(head('HTTP/1.1 101 Switching Protocols', ...upgrade));
    await visitor.read();
    await visitor.send('late.');
    expect(await site.read('.')).toBe('early,late.');
  });

  test.each([
    ['missing', ''],
    ['overlong', `${'PROXY UNKNOWN'.padEnd(106)}\r\n`],
    ['without its ports', 'PROXY TCP6 ::1 ::1\r\n'],
    ['ended by a bare line feed', lineFor(7).replace('\r', '')],
    ['of version 2', '\r\n\r\n\0\r\nQUIT\n'],
  ])('refuses a line that is %s, and tells the operator', async (_name, line) => {
    const gate = await calmGate();
    const visitor = await dial(gate, line + requestTo(gate, 'GET /'));
    expect(await visitor.rest()).toMatch(/^HTTP\/1.1 400.*expects a PROXY line/s);
    expect(gate.log).toEqual([expect.stringContaining('HiddenServiceExportCircuitID')]);
    expect(gate.site.sockets).toEqual([]);
  });

  test("takes no second line, which would be the visitor's own", async () => {
    const gate = await calmGate();
    const visitor = await dial(gate, lineFor(7) + lineFor(8) + requestTo(gate, 'GET /'));
    expect(await visitor.rest()).toMatch(/^HTTP\/1.1 400/);
    expect(gate.site.sockets).toEqual([]);
  });

  test('closes a connection that ends within the line', async () => {
    const visitor = await dial(await calmGate(), 'PROXY TC');
    visitor.socket.end();
    expect(await visitor.rest()).toBe('');
  });
});

test('an unexpected line is refused, and the operator told which flag is missing', async () => {
  const gate = await startGate({ mode: 'open' });
  const visitor = await dial(gate, lineFor(7) + requestTo(gate, 'GET /'));
  expect(await visitor.rest()).toMatch(/^HTTP\/1.1 400/);
  expect(gate.log).toEqual([expect.stringContaining('add --proxy-protocol')]);
  expect(gate.site.sockets).toEqual([]);
});

describe('circuits', () => {
  const site = { host: SITE };
  const withToken = (token) => requestTo(site, 'GET /', `Postern-Token: ${token}`);
  const forgedToken = ({ token }) => withToken(altered(token, -1));
  const forgedWork = ({ order: { body }, now }) =>
    requestTo(
      site,
      `POST ${ROUTES.issue}`,
      `Content-Type: ${MEDIA_TYPES.batchRequest}`,
      `Content-Length: ${body.length}`,
      `Postern-Work: price=1, expires=${now + 300}, proofs="${'A'.repeat(43)}"`,
    ) + Buffer.from(body).toString('latin1');
  const thenFlood = (forgery) => (parts) => forgery(parts) + requestTo(site, 'GET /').repeat(20);

  async function expectOpen(wire) {
    await wire.send(requestTo(site, `HEAD ${ROUTES.work}`));
    expect(await wire.read('application/json')).toContain('HTTP/1.1 200');
    return wire;
  }

  async function gateBehindTor() {
    const replica = await startGate();
    const [[token], order] = [
      await mintTokens(replica, 1, { site: SITE }),
      await orderFrom(replica, 1, { site: SITE }),
    ];
    const { now, data } = replica;
    const gate = await startGate({
      proxyProtocol: true,
      price: 1,
      now,
      data,
    });
    return { token, order, now, open: async (line) => expectOpen(await dial(gate, line)) };
  }

  test.each([
    ['a forged token', forgedToken],
    ['forged work', forgedWork],
    ['a forged token whose connection is cut first', thenFlood(forgedToken)],
    ['forged work whose connection is cut first', thenFlood(forgedWork)],
  ])("%s closes its circuit's other connections, and no other circuit's", async (_name, forge) => {
    const parts = await gateBehindTor();
    const lines = [lineFor(7), lineFor(7), lineFor(8), lineFor(0x10007), 'PROXY UNKNOWN\r\n'];
    const [forger, sibling, ...others] = await Promise.all(lines.map(parts.open));
    await forger.send(forge(parts));
    await Promise.all([forger.rest(), sibling.rest()]);
    for (const other of others) await expectOpen(other);
  });

  test('a spent or malformed token closes nothing', async () => {
    const { token, open } = await gateBehindTor();
    const [sender, sibling] = await Promise.all([lineFor(7), lineFor(7)].map(open));
    await sender.send([token, token, 'junk'].map(withToken).join(''));
    expect(await sender.read('token-malformed')).toContain('token-spent');
    for (const wire of [sender, sibling]) await expectOpen(wire);
  });
});
