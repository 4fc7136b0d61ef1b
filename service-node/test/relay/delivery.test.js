// @module-tag slow

/** Where requests may go, and every kind of server behind a relay. */

import { expect, onTestFinished, test, vi } from 'vitest';
import { platform } from '#platform';
import { Postern } from '#sdk/index.js';
import { DirectoryClient } from '#sdk/lookup/directory-client.js';
import { lookup } from '#sdk/lookup/index.js';
import { publishDescriptor, storeAt } from '#sdk/lookup/publish.js';
import { parseDirectory } from '#sdk/net/directory-url.js';
import { Caller } from '#sdk/relay/caller.js';
import { openRoute } from '#sdk/relay/route.js';
import { MAX_RESPONSE_BYTES } from '#sdk/wire/frames.js';
import { ROUTES } from '#sdk/wire/names.js';
import { startSealed } from '../directory/enclave/fixtures.js';
import { eventually, startRing } from '../directory/ring/fixtures.js';
import { NOW, sample } from '../support/directory.js';
import { startGate } from '../support/gate.js';
import { deadSite, startSite } from '../support/site.js';
import { startFilledDirectory, startRelayClient, startRelays } from './fixtures.js';

const named = ({ url }, name) => ({ name, port: Number(url.port) });

async function callerTo(kind) {
  const mesh = await startRelays({}, kind);
  const caller = new Caller(
    await (await startRelayClient(mesh.via())).sessionTo(mesh.list.relays[1]),
  );
  async function ask(site, line, rest) {
    const [method, path] = line.split(' ');
    const reply = await caller.ask({ method, site, path, headers: {}, body: Buffer.of(), ...rest });
    return { ...reply, text: Buffer.from(reply.body).toString() };
  }
  return { ask, exit: mesh.relays[1] };
}

function publishVia(via, url, { blindedKey, text }, trust) {
  const route = openRoute({ via }, () => platform.createTransport());
  const reach = { connect: (to) => new DirectoryClient(to, route.connect(to)), clock: () => NOW };
  const publish = (uploader) => publishDescriptor(uploader, text);
  return storeAt(parseDirectory(url, trust), blindedKey, reach, publish).finally(route.close);
}

/** The ring's and the enclave's settings keep their clocks at `NOW`. */
function atTheirTime() {
  vi.setSystemTime(NOW * 1000);
  onTestFinished(() => vi.useRealTimers());
}

test('a relay is no proxy: it delivers only to its own sites, on their own routes', async () => {
  const [own, other] = [await startSite(), await startSite()];
  const { ask } = await callerTo({ issuer: named(own, 'site.test') });
  for (const [site, line] of [
    [other.url.host, `GET ${ROUTES.work}`],
    [own.url.host, `GET ${ROUTES.work}`],
    ['site.test', 'GET /'],
    ['site.test', `GET ${other.url}`],
    ['site.test', `GET ${ROUTES.work}/../../../admin`],
    ['site.test', `GET ${ROUTES.work}?x=1`],
    ['site.test', `POST ${ROUTES.work}`],
    ['site.test', 'POST /tor/hs/3/publish'],
  ]) {
    expect((await ask(site, line)).status, `${site} ${line}`).toBe(403);
  }
  for (const rest of [
    { body: Buffer.from('GET / HTTP/1.1\r\n\r\n') },
    { headers: { cookie: 'session=1' } },
    { headers: { host: other.url.host } },
    { headers: { 'x-forwarded-for': '127.0.0.1' } },
    { headers: { 'transfer-encoding': 'chunked' } },
    { headers: { accept: 'a\r\nb: c' } },
  ]) {
    expect((await ask('site.test', `GET ${ROUTES.work}`, rest)).status).toBe(400);
  }
  expect((await ask('', 'GET /relay/1/notice')).text).toContain('no rendezvous');
  expect([...own.seen, ...other.seen]).toEqual([]);

  expect((await ask('site.test', `GET ${ROUTES.work}`)).status).toBe(200);
  expect(own.seen.map(({ headers }) => headers)).toEqual([
    { host: 'site.test', connection: 'close' },
  ]);
});

test('a query may name its layout, and nothing else', async () => {
  const site = await startSite();
  const { ask } = await callerTo({ directory: named(site, 'site.test') });
  const statusOf = async (query) => (await ask('site.test', `POST /pir/1/query${query}`)).status;
  const layout = 'ab'.repeat(20);
  for (const query of ['', '?layout=standard', `?layout=${layout}`]) {
    expect(await statusOf(query), query).toBe(200);
  }
  for (const query of ['?layout=', `?layout=${layout}0`, `?a=1&layout=${layout}`, `?a=${layout}`]) {
    expect(await statusOf(query), query).toBe(403);
  }
});

test('no request follows another on a connection, even if a body is left unread', async () => {
  const sockets = new Set();
  const site = await startSite((request, response) => {
    sockets.add(request.socket);
    response.writeHead(200, { connection: 'keep-alive' }).end();
  });
  const { ask } = await callerTo({ issuer: named(site, 'site.test') });
  await ask('site.test', `POST ${ROUTES.issue}`, { body: Buffer.from('POST / HTTP/1.1\r\n') });
  await ask('site.test', `GET ${ROUTES.work}`);
  expect(sockets.size).toBe(2);
});

test("an answer loses the server's own headers, and has a greatest length", async () => {
  let length = MAX_RESPONSE_BYTES - 100;
  const site = await startSite((_, response) => {
    const headers = { server: 'a', date: 'b', 'set-cookie': 'c=d', 'content-type': 'e/f' };
    response.writeHead(200, headers).end(Buffer.alloc(length, 1));
  });
  const { ask } = await callerTo({ issuer: named(site, 'site.test') });
  const { headers, body } = await ask('site.test', `GET ${ROUTES.work}`);
  expect(headers).toEqual({ 'content-type': 'e/f' });
  expect(Buffer.alloc(length, 1).equals(body)).toBe(true);
  for (length of [MAX_RESPONSE_BYTES, 2 * MAX_RESPONSE_BYTES]) {
    expect((await ask('site.test', `GET ${ROUTES.work}`)).status).toBe(502);
  }
});

test('only the operator is told where a server that is down should be', async () => {
  const site = await deadSite();
  const { ask, exit } = await callerTo({ issuer: named(site, 'site.test') });
  const { status, text } = await ask('site.test', `GET ${ROUTES.work}`);
  expect([status, text]).toEqual([502, 'The issuer behind this relay does not answer.\n']);
  expect(exit.log.join()).toContain(site.url.host);
});

test('a gate that expects a PROXY line issues tokens', async () => {
  const gate = await startGate({ proxyProtocol: true, price: 1 });
  const mesh = await startRelays({}, { issuer: gate, proxyProtocol: ['issuer'] });
  expect(await new Postern({ origin: gate.origin, via: mesh.via() }).stock(3)).toBe(3);
});

test('a directory behind a gate of its own is paid in the same session', async () => {
  const directory = await startFilledDirectory();
  const gate = await startGate({ site: { url: new URL(directory.origin) }, price: 1 });
  const mesh = await startRelays({}, { directory: { ...gate, name: directory.name } });
  expect(await directory.find(mesh.via())).toBe(directory.record.text);
});

test("a ring's members are each reached through their own relay", async () => {
  atTheirTime();
  const [ring, record] = [await startRing(3, { servers: 3, threshold: 1 }), sample()];
  const mesh = await startRelays({}, ...ring.members.map((directory) => ({ directory })));
  await publishVia(mesh.via(3), ring.url, record);
  await eventually(() => ring.served(record).catch(String)).toBe(record.text);
  const agents = new Set();
  for (const member of ring.members) {
    member.intercept = ({ url, headers }) => {
      if (url.includes('query')) agents.add(headers['user-agent']);
    };
  }
  const found = await lookup(record.address, { directories: [ring.url], via: mesh.via(3) });
  expect([found.descriptor.text, ...agents]).toEqual([record.text, undefined]);
});

test('an enclave is reached through its relay', async () => {
  atTheirTime();
  const [sealed, record] = [await startSealed(), sample()];
  const mesh = await startRelays(
    {},
    { directory: named({ url: new URL(sealed.origin) }, 'sealed.test') },
  );
  const url = `http://sealed.test/${new URL(sealed.url).hash}`;
  await publishVia(mesh.via(), url, record, sealed.trust);
  await sealed.find(record);
  const found = await lookup(record.address, {
    directories: [url],
    via: mesh.via(),
    ...sealed.trust,
  });
  expect(found.descriptor.text).toBe(record.text);
});
