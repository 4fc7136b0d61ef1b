/** Text from a visitor, a site or a directory stays text in pages, headers, logs and terminals. */

import { expect, test } from 'vitest';
import { MEDIA_TYPES, ROUTES } from '#sdk/wire/names.js';
import { RetryingTask } from '#service/gate/publisher/retrying-task.js';
import { WAIT_ROUTE } from '#service/gate/waiting/names.js';
import { fetchDescriptor } from '#service/tor/fetch-descriptor.js';
import { postern } from '../../support/command.js';
import { startGate } from '../../support/gate.js';
import { ask, dial, head, NAVIGATION, requestTo } from '../../support/http.js';
import { startRawSite, startSite } from '../../support/site.js';
import { orderFrom } from '../../support/tokens.js';
import { IN_NODE } from './fixtures.js';

/** As much as HTTP lets into a header. */
const MARKUP = `"'><planted>\x9b2J%0d%0aPlanted: 1`;
const CONTROLS = '\x1b[2J\x07\x9b\u202e\r\npostern: planted';
const ONE_LINE = /^[ -~]+$/;

test.each(IN_NODE)(
  "%s puts none of a visitor's text in a page, header or log",
  async (_, start) => {
    const gate = await start({ price: 1 });
    const encoded = encodeURIComponent(MARKUP);
    const query = `?then=${encoded}&asked=${encoded}&<planted>`;
    const { body } = await orderFrom(gate);
    const requests = [
      [`/<planted>${query}`, {}],
      [`/${query}`, { method: 'POST' }],
      [WAIT_ROUTE + query, {}],
      [`${WAIT_ROUTE}?then=reload&asked=${encoded}`, {}],
      [`/.well-known/postern/<planted>`, {}],
      [ROUTES.issue, { method: 'POST', body }],
    ];
    const names = [
      'host',
      'origin',
      'referer',
      'accept-encoding',
      'postern-token',
      'postern-grant',
    ];
    const planted = [
      ...names.map((name) => ({ [name]: MARKUP })),
      { 'postern-work': `price=${MARKUP}` },
      { 'postern-work': 'price="<planted>", expires=1, proofs="<planted>"' },
      { authorization: 'PrivateToken token="<planted>"' },
      { cookie: `postern=${MARKUP}; postern-ticket=${MARKUP}` },
    ];
    for (const [path, request] of requests) {
      for (const more of planted) {
        const headers = { ...NAVIGATION, 'content-type': MEDIA_TYPES.batchRequest, ...more };
        const reply = await ask(gate, path, { ...request, headers });
        expect(reply.headers['x-content-type-options']).toBe('nosniff');
        expect(`${reply.rawHeaders} ${reply.text}`).not.toMatch(/planted/i);
      }
    }
    expect([gate.log, gate.site.seen]).toEqual([[], []]);
  },
);

test("a site's text splits no header and reaches no log", async () => {
  const gate = await startGate({ mode: 'open', site: await startRawSite() });
  const answerTo = async (...lines) => {
    const visitor = await dial(gate, requestTo(gate, 'GET /', 'Connection: close'));
    (await gate.site.accept()).socket.end(head(...lines, 'Connection: close'), 'latin1');
    return visitor.rest();
  };
  expect(await answerTo('HTTP/1.1 200 O\x1b\x9bK')).toMatch(/^HTTP\/1.1 (200 OK|502 [ -~]+)\r\n/);
  for (const line of [
    'X: a\rPlanted: 1',
    'X: a\0Planted: 1',
    `Postern-Grant: 1; subject="${MARKUP}"`,
    `Transfer-Encoding: ${MARKUP}`,
  ]) {
    expect(await answerTo('HTTP/1.1 200 OK', line)).not.toMatch(/planted/i);
  }
  expect(gate.log.length).toBeGreaterThanOrEqual(4);
  for (const line of gate.log) expect(line).toMatch(/^(?!.*planted)[ -~]+$/i);
});

test("the publisher logs a failure as one plain line, whoever's words it quotes", async () => {
  const log = [];
  const task = new RetryingTask({
    what: 'publish',
    clock: () => 0,
    onFailure: (line) => log.push(line),
    job: () => Promise.reject(new Error(CONTROLS)),
  });
  expect([await task.run()]).toEqual(log);
  expect(log).toEqual([expect.stringMatching(ONE_LINE)]);
});

test('an address cannot add to a control-port command', async () => {
  const name = 'a'.repeat(56);
  for (const address of [`${name}\r\nSIGNAL HALT`, `${name} SERVER=x`, `${name}.onion\n`]) {
    await expect(fetchDescriptor({}, address)).rejects.toMatchObject({ code: 'tor_bad_input' });
  }
});

test("a hostile site's words do not steer the terminal", async () => {
  const { url } = await startSite((request, response) => {
    const isDirectory = request.url === ROUTES.directory;
    response.writeHead(isDirectory ? 200 : 401, {
      'content-type': isDirectory ? MEDIA_TYPES.directory : 'text/plain',
      'www-authenticate': `PrivateToken challenge="\x9b2J", token-key="\x9b2J"`,
    });
    response.end(JSON.stringify({ 'issuer-request-uri': CONTROLS, 'token-keys': CONTROLS }));
  });
  const runs = await Promise.all(['tokens', 'pass'].map((command) => postern([command, url])));
  for (const run of runs) {
    expect(run).toEqual({ status: 1, stdout: '', stderr: expect.stringMatching(/^[ -~]+\n$/) });
  }
});

test("nor do a site's headers, when they are asked for", async () => {
  const { url } = await startSite((_, response) => response.setHeader('x-note', '\x9b2J').end());
  const { stdout } = await postern(['fetch', '-i', url]);
  expect(stdout).toContain('x-note: \\u009b2J\n');
});
