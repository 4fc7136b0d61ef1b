import { createRequire } from 'node:module';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { ROUTES } from '#sdk/wire/names.js';
import { startGate } from '../support/gate.js';
import { ask, dial, head, NAVIGATION, requestTo, SCRIPT } from '../support/http.js';
import { deadSite, GREETING } from '../support/site.js';
import { altered, buyPass, mintTokens, SITE } from '../support/tokens.js';

const MIB = 1024 * 1024;
const HOST = `Host: ${SITE}`;

describe('the three forms of refusal', () => {
  test.each([
    ['a navigation', NAVIGATION, 401, 'text/html'],
    ['a navigation without Sec-Fetch', { accept: 'text/html,*/*' }, 401, 'text/html'],
    ["a page's script", { ...SCRIPT, accept: 'text/html' }, 401, 'text/plain'],
    ['an image', { 'sec-fetch-mode': 'no-cors' }, 401, 'text/plain'],
    ['a client that could answer', { 'postern-token': 'none' }, 401, 'text/plain'],
    ['git with a password', { authorization: 'Basic dTpw' }, 503, 'text/plain'],
    ['a feed reader', { accept: 'application/rss+xml, text/html' }, 503, 'text/plain'],
  ])('%s gets the challenge, uncached, and keeps its cookie', async (_name, sent, status, type) => {
    const gate = await startGate();
    for (const [code, cookie] of [
      ['token-needed', 'a=1'],
      ['pass-invalid', 'postern=stale'],
    ]) {
      const { headers, ...reply } = await ask(gate, '/', { headers: { ...sent, cookie } });
      expect(reply).toMatchObject({ status, code });
      expect(headers).toMatchObject({
        'content-type': `${type}; charset=utf-8`,
        'cache-control': 'no-store',
        'www-authenticate': expect.stringMatching(/^PrivateToken challenge="/),
      });
      expect(headers['retry-after']).toBe(status === 503 ? '30' : undefined);
      expect(headers).not.toHaveProperty('set-cookie');
      expect(headers).not.toHaveProperty('location');
    }
    expect(gate.site.sockets).toEqual([]);
  });

  test.each([
    ['GET', { 'sec-fetch-site': 'cross-site' }, 'page'],
    ['POST', { 'sec-fetch-site': 'same-origin' }, 'form'],
    ['POST', { origin: `http://${SITE}` }, 'form'],
    ['POST', { 'sec-fetch-site': 'cross-site' }, 'foreign-form'],
    ['POST', { 'sec-fetch-site': 'same-site' }, 'foreign-form'],
    ['POST', { origin: 'http://other.test' }, 'foreign-form'],
  ])('a navigation by %s with %j gets the "%s" page', async (method, sent, kind) => {
    const headers = { ...NAVIGATION, ...sent, host: SITE };
    const { text } = await ask(await startGate(), '/<asked>', { method, headers });
    expect(text).toContain(`data-kind="${kind}"`);
    expect(text).not.toContain('<asked>');
  });
});

describe("a refused request's body", () => {
  test('never reaches the site, even if it looks like an admitted request', async () => {
    const gate = await startGate();
    const admitted = (path) => buyPass(gate).then((c) => requestTo(gate, path, `Cookie: ${c}`));
    const body = (await admitted('GET /smuggled')).padEnd(2 * MIB);
    const refused = requestTo(gate, 'POST /', `Content-Length: ${body.length}`) + body;
    const visitor = await dial(gate, refused + (await admitted('GET /next')));
    expect(await visitor.read(GREETING)).toMatch(/^HTTP\/1.1 503/);
    expect(gate.site.seen.map(({ url }) => url)).toEqual(['/next']);
  });

  test('is not read without end', async () => {
    const gate = await startGate();
    const visitor = await dial(gate, requestTo(gate, 'POST /', `Content-Length: ${200 * MIB}`));
    const megabyte = 'x'.repeat(MIB);
    let sent = 0;
    while (sent < 199 && !(await visitor.send(megabyte))) sent += 1;
    expect(sent).toBeGreaterThanOrEqual(64);
    expect(sent).toBeLessThan(199);
  });
});

const MALFORMED = [
  ['no Host', 400, head('GET / HTTP/1.1')],
  ['two Hosts', 400, head('GET / HTTP/1.1', HOST, 'Host: other.test')],
  ['a Host that is no name', 400, head('GET / HTTP/1.1', 'Host: a"b/c')],
  ['a target with a user', 400, head(`GET http://user@${SITE}/ HTTP/1.1`, HOST)],
  ['a target of another scheme', 400, head(`GET ftp://${SITE}/ HTTP/1.1`, HOST)],
  ['an absolute target and no Host', 400, head(`GET http://${SITE}/ HTTP/1.1`)],
  ['an absolute target and two Hosts', 400, head(`GET http://${SITE}/ HTTP/1.1`, HOST, HOST)],
  ['an unknown method', 501, head('BREW / HTTP/1.1', HOST)],
  ['an unknown coding', 400, head('POST / HTTP/1.1', HOST, 'Transfer-Encoding: gzip, chunked')],
  [
    'a length and chunks',
    400,
    head('POST / HTTP/1.1', HOST, 'Content-Length: 1', 'Transfer-Encoding: chunked'),
  ],
  ['an unknown expectation', 400, head('GET / HTTP/1.1', HOST, 'Expect: miracles')],
  ['a space before a colon', 400, head('GET / HTTP/1.1', HOST, 'Content-Length : 1')],
  ['bytes that are not HTTP', 400, '\x16\x03\x01\x02\x00\r\n\r\n'],
  ['endless headers', 431, head('GET / HTTP/1.1', HOST, `X: ${'x'.repeat(34_000)}`)],
  ['an unknown route of the gate', 404, head('GET /.well-known/postern/x HTTP/1.1', HOST)],
  ['a way out of the assets', 404, head('GET /.well-known/postern/assets/../x HTTP/1.1', HOST)],
  ['the wrong method for a route', 405, head(`GET ${ROUTES.issue} HTTP/1.1`, HOST)],
];

test.each(MALFORMED)('even a calm gate answers %s with %i', async (_name, status, request) => {
  const gate = await startGate({ mode: 'open' });
  const visitor = await dial(gate, request);
  const answer = await visitor.read();
  expect(answer).toMatch(`HTTP/1.1 ${status} `);
  expect(answer).toMatch(/^cache-control: no-store/im);
  expect(await visitor.read('\n')).toMatch(/^[A-Z][ -~]+\.\n$/);
  expect(gate.site.sockets).toEqual([]);
  expect((await ask(gate)).status).toBe(200);
});

test("under siege the page's script is served to anyone, compressed on request", async () => {
  const gate = await startGate();
  const [, path] = /data-script="(.*?)"/.exec((await ask(gate, '/', { headers: NAVIGATION })).text);
  const plain = await ask(gate, `${path}?query`);
  expect(plain.headers['cache-control']).toContain('immutable');
  const packed = await ask(gate, path, { headers: { 'accept-encoding': 'gzip' } });
  expect(gunzipSync(packed.body).equals(plain.body)).toBe(true);
  const { headers, text } = await ask(gate, path, { method: 'HEAD' });
  expect([headers['content-length'], text]).toEqual([`${plain.body.length}`, '']);
});

test("no response shows the host's address, paths, clock, version or stack; no log line a secret", async () => {
  const gate = await startGate({ site: await deadSite() });
  const [[token], pass] = [await mintTokens(gate, 1, { site: SITE }), await buyPass(gate, SITE)];
  const requests = [
    ...MALFORMED.map(([, , request]) => request),
    ...Object.values(ROUTES).map((path) => head(`GET ${path} HTTP/1.1`, HOST)),
    ...[
      'Accept: text/html',
      `Cookie: ${pass}`,
      ...[token, altered(token, -1), '%'].map((sent) => `Postern-Token: ${sent}`),
    ].map((line) => head('GET /private-path HTTP/1.1', HOST, line)),
  ];
  const { version } = createRequire(import.meta.url)('postern/package.json');
  for (const request of requests) {
    const closing = request.replace(/\r\n\r\n$/, '\r\nConnection: close\r\n\r\n');
    const answer = await (await dial(gate, closing)).rest();
    expect(answer).toMatch(/^HTTP\/1.1 \d{3} /);
    expect(answer).not.toMatch(/^(date|server|via|x-powered-by):|\.js:\d|node:|ECONN/im);
    for (const fact of ['127.0.0.1', gate.data, process.cwd(), version, process.versions.node]) {
      expect(answer).not.toContain(fact);
    }
  }
  expect(new Set(gate.log)).toEqual(
    new Set([
      'the site does not answer: ECONNREFUSED',
      'a connection began with TLS: if it came from port 443, lead that to --listen-tls',
    ]),
  );
});
