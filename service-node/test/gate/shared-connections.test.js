/** No visitor's bytes follow another's body on a connection to the site. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { startGate } from '../support/gate.js';
import { ask, head } from '../support/http.js';
import { startTcpSite } from '../support/site.js';

/** It answers at the end of the first head, reads no body, and keeps every connection open. */
async function startCarelessSite() {
  const received = [];
  const site = await startTcpSite((socket) => {
    const at = received.push('') - 1;
    socket.on('data', (bytes) => {
      received[at] += bytes;
      if (/^[A-Z]+ \//.test(bytes)) socket.write(head('HTTP/1.1 200 OK', 'Content-Length: 0'));
    });
  });
  return { ...site, received };
}

const body = 'the start of a request';
const length = { 'content-length': body.length };

test.each([
  ['GET with a length', { headers: length, body }],
  ['GET in chunks', { headers: { 'transfer-encoding': 'chunked' }, body }],
  ['POST', { method: 'POST', body }],
  ['DELETE', { method: 'DELETE', headers: length, body }],
  ['OPTIONS in chunks', { method: 'OPTIONS', headers: { 'transfer-encoding': 'chunked' }, body }],
  ['HEAD', { method: 'HEAD' }],
  ['a declined WebSocket', { headers: { connection: 'upgrade', upgrade: 'websocket' } }],
  ['a login for the connection', { headers: { authorization: 'NTLM TlRMTVNTUAAD' } }],
])('%s has a connection to itself', async (_name, options) => {
  const site = await startCarelessSite();
  const gate = await startGate({ site, mode: 'auto' });
  for (const [path, how] of [['/before'], ['/alone', options], ['/after']]) {
    expect((await ask(gate, path, how)).status).toBe(200);
  }
  const paths = site.received.map((text) => text.match(/\/(before|alone|after)/g));
  expect(paths).toEqual([['/before', '/after'], ['/alone']]);
  expect(site.received[1]).toMatch(/^Connection: (close|Upgrade)\r$/m);
});

test('an early answer arrives, though the site then closes on the rest of the upload', async () => {
  // In a process of its own, so that it closes while the gate is writing.
  const script = `require('http').createServer((_, response) => response.writeHead(413).end('too big'))
    .listen(0, '127.0.0.1', function () { console.log(this.address().port); });`;
  const child = spawn(process.execPath, ['-e', script]);
  onTestFinished(() => child.kill());
  const url = new URL(`http://127.0.0.1:${Number(String(await once(child.stdout, 'data')))}`);
  const gate = await startGate({ site: { url }, mode: 'auto' });
  for (let count = 0; count < 10; count++) {
    const reply = await ask(gate, '/', { method: 'POST', body: Buffer.alloc(4e6) });
    expect([reply.status, reply.text]).toEqual([413, 'too big']);
  }
});

test.each([
  [1, 2],
  [5, 1],
])('two requests to a site that keeps connections for %i s take %i', async (seconds, count) => {
  const sockets = [];
  const answer = head('HTTP/1.1 200 OK', 'Content-Length: 0', `Keep-Alive: timeout=${seconds}`);
  const site = await startTcpSite((socket) => {
    sockets.push(socket.on('data', () => socket.write(answer)));
  });
  const gate = await startGate({ site, mode: 'open' });
  for (const path of ['/one', '/two']) expect((await ask(gate, path)).status).toBe(200);
  expect(sockets).toHaveLength(count);
});
