import { createHash, randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { startGate } from '../support/gate.js';
import { ask, chunk, dial, head, requestTo, until } from '../support/http.js';
import { deadSite, GREETING, startRawSite, startSite } from '../support/site.js';
import { mintTokens, spend } from '../support/tokens.js';

const CHUNKED = 'Transfer-Encoding: chunked';
const MIB = 1024 * 1024;
const OK = head('HTTP/1.1 200 OK', 'Content-Length: 0');

const calmGate = async (site, settings) => startGate({ site, mode: 'open', ...settings });

/** Both ends of an exchange whose head has reached the site. */
async function begin(line, headers = [], body = '') {
  const gate = await calmGate(await startRawSite());
  const visitor = await dial(gate, requestTo(gate, line, ...headers) + body);
  const site = await gate.site.accept();
  await site.read();
  return { gate, visitor, site };
}

describe('streams', () => {
  test('go both ways at once: each chunk is sent only after the last has arrived', async () => {
    const { visitor, site } = await begin('POST /', [CHUNKED], chunk('up 0'));
    await site.send(head('HTTP/1.1 200 OK', CHUNKED));
    await visitor.read();
    for (let round = 0; round < 5; round++) {
      expect(await site.read(`up ${round}\r\n`)).toBe(chunk(`up ${round}`));
      await site.send(chunk(`down ${round}`));
      expect(await visitor.read(`down ${round}\r\n`)).toBe(chunk(`down ${round}`));
      await visitor.send(chunk(`up ${round + 1}`));
    }
  });

  test('of events arrive one by one, and outlast the limit on a silent site', async () => {
    const gate = await calmGate(await startRawSite(), { upstreamTimeout: 1 });
    const visitor = await dial(gate, requestTo(gate, 'GET /events'));
    const site = await gate.site.accept();
    await site.send(head('HTTP/1.1 200 OK', 'Content-Type: text/event-stream'));
    expect(await visitor.read()).toMatch(/^HTTP\/1.1 200/);
    // A later request that times out shows that the limit has passed.
    expect(await ask(gate)).toMatchObject({ status: 504, code: 'site-slow' });
    for (const event of ['data: 1\n\n', 'data: 2\n\n']) {
      await site.send(event);
      expect(await visitor.read('\n\n\r\n')).toBe(chunk(event));
    }
  });

  test('of 48 MB go up and come back intact on one token', async () => {
    const site = await startSite((request, response) => request.pipe(response));
    const gate = await startGate({ site });
    const body = randomBytes(48 * MIB);
    const headers = { 'postern-token': (await mintTokens(gate))[0] };
    const reply = await ask(gate, '/', { method: 'PUT', headers, body });
    const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');
    expect(digest(reply.body)).toBe(digest(body));
  });

  test('wait for 100 Continue, which only an admitted request gets', async () => {
    const gate = await startGate();
    const upload = (token) =>
      requestTo(gate, 'PUT /', 'Expect: 100-continue', 'Content-Length: 2', token);
    const refused = await dial(gate, upload('Postern-Token: none'));
    expect(await refused.rest()).toMatch(/^HTTP\/1.1 401/);

    const admitted = await dial(gate, upload(`Postern-Token: ${(await mintTokens(gate))[0]}`));
    expect(await admitted.read()).toBe(head('HTTP/1.1 100 Continue'));
    await admitted.send('ok');
    expect(await admitted.read(GREETING)).toMatch(/^HTTP\/1.1 200/);
    expect(gate.site.seen.map(({ headers }) => headers.expect)).toEqual([undefined]);
  });
});

describe('an exchange that ends early', () => {
  test.each([
    ['chunked', CHUNKED, chunk('half')],
    ['counted', 'Content-Length: 8', 'half'],
  ])('a %s response that breaks off does not look complete', async (_name, framing, part) => {
    const { visitor, site } = await begin('GET /');
    await site.send(head('HTTP/1.1 200 OK', framing) + part);
    await visitor.read(part);
    site.socket.end();
    expect(await visitor.rest()).toBe('');
  });

  test('a site that fails right after its headers still delivers the pass', async () => {
    const gate = await startGate({ site: await startRawSite() });
    const token = `Postern-Token: ${(await mintTokens(gate))[0]}`;
    const visitor = await dial(gate, requestTo(gate, 'GET /', token));
    const site = await gate.site.accept();
    await site.read();
    site.socket.end(head('HTTP/1.1 200 OK', 'Content-Length: 8'));
    expect(await visitor.rest()).toMatch(/^set-cookie: postern=/im);
  });

  test('an early response to an upload arrives, and the rest is not taken for a request', async () => {
    const { gate, visitor, site } = await begin('PUT /', [`Content-Length: ${4 * MIB + 1}`], 'x');
    await site.send(head('HTTP/1.1 413 Too Large', 'Content-Length: 0'));
    expect(await visitor.read()).toMatch(/^HTTP\/1.1 413/);
    await site.rest();
    visitor.send('x'.repeat(4 * MIB) + requestTo(gate, 'GET /next'));
    expect(await (await gate.site.accept()).read()).toMatch(/^GET \/next /);
  });

  test('a visitor who leaves in mid-upload leaves the site an unfinished body', async () => {
    const { gate, visitor, site } = await begin('POST /', [CHUNKED], chunk('half'));
    visitor.socket.destroy();
    expect(await site.rest()).toBe(chunk('half'));
    expect(gate.log).toEqual([]);
  });

  test.each([
    ['before the response', ''],
    ['in mid-response', head('HTTP/1.1 200 OK', CHUNKED)],
  ])('a visitor who leaves %s frees the site, and is not logged', async (_name, sent) => {
    const { gate, visitor, site } = await begin('GET /');
    await site.send(sent);
    await visitor.read(sent && '\r\n\r\n');
    visitor.socket.destroy();
    expect(await site.rest()).toBe('');
    expect(gate.log).toEqual([]);
  });
});

describe('a site that fails', () => {
  test('a site that is down gives 502, with the pass if a token was spent', async () => {
    const gate = await startGate({ site: await deadSite() });
    const reply = await spend(gate, (await mintTokens(gate))[0]);
    expect(reply).toMatchObject({ status: 502, code: 'site-down', pass: expect.any(String) });
    const upload = { method: 'POST', headers: { cookie: reply.pass }, body: Buffer.alloc(MIB) };
    expect(await ask(gate, '/', upload)).toMatchObject({ status: 502, pass: undefined });
    expect(gate.log[0]).toBe('the site does not answer: ECONNREFUSED');
  });

  test.each([
    ['nothing', ''],
    ['another protocol', 'SSH-2.0-OpenSSH\r\n'],
    ['a status below 100', head('HTTP/1.1 099 Low')],
    ['a NUL in a header', head('HTTP/1.1 200 OK', 'X: \0')],
    ['two lengths', head('HTTP/1.1 200 OK', 'Content-Length: 1', 'Content-Length: 2')],
    ['a coding that would be lost', head('HTTP/1.1 200 OK', 'Transfer-Encoding: gzip, chunked')],
    ['101 unasked', head('HTTP/1.1 101 Switching', 'Connection: Upgrade', 'Upgrade: h2c')],
    ['a bare 101', head('HTTP/1.1 101 Switching')],
  ])('a site that answers with %s gives 502', async (_name, answer) => {
    const { visitor, site } = await begin('GET /');
    site.socket.end(answer);
    expect(await visitor.read()).toMatch(/^HTTP\/1.1 502/);
  });

  test.each([
    ['GET', 'is repeated once, and only once', 2],
    ['POST', 'is never repeated', 1],
  ])('a %s that loses a reused connection %s', async (method, _name, attempts) => {
    const held = [];
    const site = await startSite((request, response) => {
      if (request.url === '/fatal') response.destroy();
      else if (held.push(response) === 4) for (const each of held) each.end();
    });
    const gate = await calmGate(site);
    await Promise.all([1, 2, 3, 4].map(() => ask(gate)));
    expect((await ask(gate, '/fatal', { method })).status).toBe(502);
    expect(site.seen).toHaveLength(4 + attempts);
  });

  test('the visitor gets the answer to the repeat', async () => {
    const { gate, visitor, site } = await begin('GET /');
    await site.send(OK);
    await visitor.read();
    await visitor.send(requestTo(gate, 'GET /again'));
    await site.read();
    site.socket.destroy();
    await (await gate.site.accept()).send(OK);
    expect(await visitor.read()).toMatch(/^HTTP\/1.1 200/);
  });
});

describe('pipelined requests', () => {
  test('reach the site one at a time and are answered in order', async () => {
    const gate = await calmGate(await startRawSite());
    const paths = ['/1', '/.well-known/postern/none', '/2', '/3'];
    const visitor = await dial(gate, paths.map((path) => requestTo(gate, `GET ${path}`)).join(''));
    const site = await gate.site.accept();
    for (const path of ['/1', '/2', '/3']) {
      expect(await site.read()).toContain(`GET ${path} `);
      await site.send(head('HTTP/1.1 200 OK', `X-Path: ${path}`, 'Content-Length: 0'));
    }
    expect(await visitor.read('X-Path: /3')).toMatch(/X-Path: \/1.* 404 .*X-Path: \/2/s);
    expect(gate.site.sockets).toHaveLength(1);
  });

  test('are each judged alone', async () => {
    const gate = await startGate();
    const token = `Postern-Token: ${(await mintTokens(gate))[0]}`;
    const visitor = await dial(gate, requestTo(gate, 'GET /1', token) + requestTo(gate, 'GET /2'));
    expect(await visitor.read('token-needed')).toMatch(/^HTTP\/1.1 200.*HTTP\/1.1 503/s);
    expect(gate.site.seen.map(({ url }) => url)).toEqual(['/1']);
  });

  test('close the connection when more than 16 wait', async () => {
    const gate = await calmGate(await startSite(() => {}));
    const visitor = await dial(gate, requestTo(gate, 'GET /'));
    await until(() => gate.site.seen.length === 1);
    visitor.send(requestTo(gate, 'GET /').repeat(17));
    expect(await visitor.rest()).toBe('');
    expect(gate.site.seen).toHaveLength(1);
  });
});
