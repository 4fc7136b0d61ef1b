/** Requests with no name, with a name in the target, with an odd method or with a long head. */

import { describe, expect, onTestFinished, test } from 'vitest';
import { Connections } from '#service/common/http/connections.js';
import { listen } from '#service/common/http/listener.js';
import { ProbedHost } from '#service/gate/http/probe.js';
import { supplyName } from '#service/gate/http/request-name.js';
import { addressOf, startGate } from '../../support/gate.js';
import { dial, head } from '../../support/http.js';
import { SITE } from '../../support/tokens.js';
import { IN_NODE } from '../hostile/fixtures.js';

const request = (line, ...headers) =>
  head(`${line} HTTP/1.1`, `Host: ${SITE}`, 'Connection: close', ...headers);
const statusOf = async (gate, text) => Number((await (await dial(gate, text)).rest()).slice(9, 12));
const namesSeen = ({ site }) => site.seen.map(({ headers, url }) => `${headers.host}${url}`);

describe('HTTP/1.0 without Host', () => {
  const NAMELESS = head('GET / HTTP/1.0');

  test.each(IN_NODE)('is served by %s, and challenged in a siege', async (_name, start) => {
    const [calm, besieged] = [await start({ mode: 'auto' }), await start({})];
    expect([await statusOf(calm, NAMELESS), await statusOf(besieged, NAMELESS)]).toEqual([
      200, 503,
    ]);
    expect([namesSeen(calm), namesSeen(besieged)]).toEqual([['localhost/'], []]);
  });

  test("on loopback is for the gate's one site", async () => {
    const gate = await startGate({ mode: 'auto', name: SITE });
    expect(await statusOf(gate, NAMELESS)).toBe(200);
    expect(namesSeen(gate)).toEqual([`${SITE}/`]);
  });

  test.each([
    ['::1', SITE],
    [undefined, SITE],
    ['192.0.2.7', undefined],
    ['10.0.0.7', undefined],
  ])('at the local address %s gets the name %s', (localAddress, name) => {
    const nameless = { httpVersion: '1.0', headers: {}, rawHeaders: [], socket: { localAddress } };
    expect(supplyName(nameless, { site: SITE })).toBe(name !== undefined);
    expect(nameless.headers.host).toBe(name);
  });

  test('at a second way in learns only that the gate is up', async () => {
    const gate = await startGate({ mode: 'auto', name: SITE, onion: true });
    const bare = (status) => head(`HTTP/1.1 ${status}`, 'content-length: 0', 'Connection: close');
    expect(await (await dial(gate, NAMELESS)).rest()).toBe(bare('421 Misdirected Request'));
    expect(await (await dial(gate, head('OPTIONS / HTTP/1.0'))).rest()).toBe(bare('200 OK'));
    expect(gate.site.sockets).toEqual([]);
  });

  test('does not choose the name that probes ask for', () => {
    const probed = new ProbedHost(() => undefined);
    for (const site of ['localhost', SITE])
      probed.note({ site, request: { headers: { host: site } } });
    expect(probed.name).toBe(SITE);
  });
});

test('names, rules, status pages and routes all go by an absolute target', async () => {
  const rules = [{ path: '/costly', token: 'required' }];
  const gate = await startGate({ mode: 'auto', name: SITE, rules });
  for (const [target, status] of [
    ['http://other.test/', 421],
    [`http://${SITE}/costly`, 503],
    [`https://${SITE}:443/a/../costly?b`, 503],
    [`http://${SITE}/server-status`, 404],
    [`http://${SITE}/.well-known/postern/work`, 200],
  ]) {
    expect.soft(await statusOf(gate, request(`GET ${target}`)), target).toBe(status);
  }
  const misnamed = request(`GET http://${SITE}/a`).replace(`Host: ${SITE}`, 'Host: other.test');
  expect(await statusOf(gate, misnamed)).toBe(200);
  expect(namesSeen(gate)).toEqual([`${SITE}/a`]);
});

test('a method that Node does not parse gets 501, and what is not HTTP still gets 400', async () => {
  const gate = await startGate({ mode: 'open' });
  for (const method of [
    'VERSION-CONTROL',
    'CHECKIN',
    'GE',
    'GETS',
    'get',
    'PLAY',
    'X_1',
    'UPDATE',
  ]) {
    expect.soft(await statusOf(gate, request(`${method} /`)), method).toBe(501);
  }
  for (const line of ['PROXY TCP4 127.0.0.1 127.0.0.1 1 2', 'SSH-2.0-OpenSSH', 'G(T / HTTP/1.1']) {
    expect.soft(await statusOf(gate, head(line)), line).toBe(400);
  }
  expect(gate.site.sockets).toEqual([]);
});

test('a connection that joins a crowd may send only half as long a head', async () => {
  const connections = new Connections();
  const at = { host: '127.0.0.1', port: 0, connections, log() {} };
  const listener = await listen((_, response) => response.end(), at);
  onTestFinished(() => listener.close());
  const withHead = (bytes) =>
    statusOf(addressOf(listener.address), request('GET /', `X: ${'x'.repeat(bytes)}`));
  expect([await withHead(33_000), await withHead(34_000)]).toEqual([200, 431]);
  Object.defineProperty(connections, 'size', { value: 2049 });
  expect([await withHead(16_000), await withHead(17_000)]).toEqual([200, 431]);
});

test('a head with more headers than are kept is refused, and so is the body that it hides', async () => {
  const gate = await startGate({ mode: 'open' });
  const hidden = request('GET /hidden');
  for (const count of [4094, 4095, 4096, 9000]) {
    const lines = [...Array(count).fill('a:'), `Content-Length: ${hidden.length}`];
    const text = head('POST / HTTP/1.1', `Host: ${SITE}`, ...lines) + hidden + hidden;
    expect.soft(await statusOf(gate, text), `${count}`).toBe(431);
  }
  expect(gate.site.sockets).toEqual([]);
});
