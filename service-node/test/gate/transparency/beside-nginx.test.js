// @module-tag slow
/** What a client gets from the site directly or through nginx, it gets through a calm gate. */

import { writeFileSync } from 'node:fs';
import { createServer, METHODS } from 'node:http';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../../support/folder.js';
import { startGate } from '../../support/gate.js';
import { chunk, dial, head } from '../../support/http.js';
import { lacks } from '../../support/programs.js';
import { serve, startTcpSite } from '../../support/site.js';
import { curl, startNginxWith, threeWaysTo } from './fixtures.js';
import { CUT_SHORT, MENDED, REFUSED, UNFRAMED, VALID } from './responses.js';

const [HOST, CLOSE] = ['Host: site.test', 'Connection: close'];
/** Browsers read these, though neither curl nor nginx need. */
const FOR_BROWSERS = [
  'a fold after the status line',
  'an empty line first',
  'a line with no colon',
];

/** It answers `/N` with the Nth of `responses`. */
function startScriptedSite(responses) {
  return startTcpSite((socket) =>
    socket.once('data', (bytes) => socket.end(responses[/\/(\d+)/.exec(bytes)[1]], 'latin1')),
  );
}

/** It answers with what it has understood, and takes larger heads than either proxy. */
function startEchoSite() {
  const options = { maxHeaderSize: 2 ** 17, requireHostHeader: false };
  const server = createServer(options, async (request, response) => {
    const body = (await request.toArray()).join('');
    const { method, url, headers } = request;
    const { host = 'localhost', depth, destination, cookie } = headers;
    const target = new URL(url.startsWith('/') ? `http://${host}${url}` : url).href;
    const seen = { method, target, depth, destination, cookieBytes: cookie?.length, body };
    response.setHeader('X-Seen', JSON.stringify(seen)).end();
  });
  return serve(server);
}

async function outcomeOf(way, request) {
  const answer = await (await dial(way, request)).rest();
  const status = [...answer.matchAll(/^HTTP\/1.1 (\d+)/gm)].at(-1)?.[1];
  return `${status} ${/^X-Seen: (.*)/m.exec(answer)?.[1] ?? ''}`;
}

describe.skipIf(lacks('nginx') || lacks('curl'))('beside nginx', () => {
  test('an odd response that curl reads directly or through nginx is read through the gate', async () => {
    const rows = Object.entries({ ...MENDED, ...VALID, ...UNFRAMED });
    const ways = await threeWaysTo(await startScriptedSite(rows.map(([, bytes]) => bytes)));
    for (const [at, [name]] of rows.entries()) {
      const [direct, nginx, gate] = await Promise.all(
        Object.values(ways).map((way) => curl(way, `/${at}`)),
      );
      if (!FOR_BROWSERS.includes(name)) expect.soft([direct, nginx], name).toContain(gate);
      expect.soft(gate, name).toBe('200 ok');
    }
    expect(ways.gate.log).toEqual([]);
  });

  test('a response that could be split is refused, whatever the others make of it', async () => {
    const rows = Object.entries({ ...REFUSED, ...CUT_SHORT });
    const ways = await threeWaysTo(await startScriptedSite(rows.map(([, [bytes]]) => bytes)));
    for (const [at, [name, [, reason]]] of rows.entries()) {
      const { gate } = ways;
      expect.soft(await curl(gate, `/${at}`), name).toMatch(name in REFUSED ? /^502 / : /^broken$/);
      const lines = gate.log.splice(0);
      expect.soft(lines, name).toEqual([expect.stringMatching(reason)]);
      expect.soft(lines.join(), name).not.toMatch(/private|does not answer/);
    }
  });

  test('an odd request reaches the site as it does directly and through nginx', async () => {
    const ways = await threeWaysTo(await startEchoSite());
    const get = (line, ...headers) => head(`${line} HTTP/1.1`, HOST, CLOSE, ...headers);
    // nginx refuses the first two, and the third is HTTP/2's greeting.
    const methods = METHODS.filter((it) => !['CONNECT', 'TRACE', 'PRI'].includes(it));
    const requests = {
      ...Object.fromEntries(methods.map((method) => [method, get(`${method} /a`)])),
      'HTTP/1.0 with no Host': head('GET /a HTTP/1.0'),
      "HAProxy's check": head('OPTIONS / HTTP/1.0'),
      'an HTTP/1.0 upload': `${head('POST /a HTTP/1.0', 'Content-Length: 2')}up`,
      'an absolute target': get('GET http://site.test/a?b'),
      'an absolute target for another host': get('GET http://other.test/a'),
      'an absolute target in capitals': get('GET HTTP://OTHER.test/A'),
      'an absolute target with no path': get('GET http://other.test'),
      'an absolute target with only a query': get('GET http://other.test?a'),
      'an absolute target with two slashes': get('GET http://other.test//a'),
      'an absolute target with no Host': head('GET http://other.test/a HTTP/1.0'),
      'an empty line first': `\r\n${get('GET /a')}`,
      'a target of 8 KB': get(`GET /${'a'.repeat(8000)}`),
      'a head of 32 KB': get('GET /a', ...Array(4).fill(`Cookie: a=${'x'.repeat(7900)}`)),
      'a listing': `${get('PROPFIND /a/', 'Depth: 1', 'Content-Length: 11')}<propfind/>`,
      'a move': get('MOVE /a', 'Destination: http://site.test/b%20c', 'Overwrite: F'),
      "Finder's upload":
        get('PUT /a', 'Transfer-Encoding: Chunked', 'Expect: 100-continue') +
        chunk('up') +
        chunk(''),
      'a deletion with a body': `${get('DELETE /a', 'Content-Length: 2')}up`,
    };
    for (const [name, request] of Object.entries(requests)) {
      const [direct, nginx, gate] = await Promise.all(
        Object.values(ways).map((way) => outcomeOf(way, request)),
      );
      expect.soft(gate, name).toMatch(/^200 \{/);
      expect.soft({ direct, nginx }, name).toEqual({ direct: gate, nginx: gate });
    }
  });

  test("a DAV client's work on a real DAV server has the same outcome through the gate", async () => {
    const site = await startNginxWith('dav_methods PUT DELETE MKCOL COPY MOVE;');
    const file = join(scratchFolder(), 'file');
    writeFileSync(file, 'contents'.repeat(300_000));
    const work = async (way) => {
      const to = (path) => ['-H', `Destination: ${way.origin}${path}`];
      const outcomes = [];
      for (const [path, ...flags] of [
        ['/d/', '-X', 'MKCOL'],
        ['/d/caf%C3%A9', '-T', file],
        ['/d/caf%C3%A9', '-T', file, '-H', 'Transfer-Encoding: chunked'],
        ['/d/caf%C3%A9', '-X', 'COPY', ...to('/d/b')],
        ['/d/b', '-X', 'MOVE', ...to('/d/c')],
        ['/d/c', '-r', '2399992-'],
        ['/d/', '-X', 'DELETE', '-H', 'Depth: infinity'],
      ]) {
        outcomes.push(await curl(way, path, ...flags));
      }
      return outcomes;
    };
    const direct = await work(site);
    expect(direct.map((it) => it[0]).join('')).toBe('2222222');
    expect(await work(await startGate({ site, mode: 'auto' }))).toEqual(direct);
  });
});
