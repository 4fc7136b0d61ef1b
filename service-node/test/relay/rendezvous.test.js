// @module-tag slow

/** Hidden directories, and the notices that lead to them. */

import { randomBytes } from 'node:crypto';
import { ed25519 } from '@noble/curves/ed25519.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Session } from '#sdk/relay/session.js';
import { parseVia } from '#sdk/relay/via.js';
import { readNotice, signNotice } from '#sdk/wire/notice.js';
import { ADDRESS_BYTES, RELAY_ROUTES } from '#sdk/wire/relay.js';
import { maskedClockFor } from '#service/common/clock.js';
import { serveHidden } from '#service/relay/hidden.js';
import { Notices } from '#service/relay/notices.js';
import { Responder } from '#service/relay/responder.js';
import { eventually } from '../directory/ring/fixtures.js';
import { hornet, startFilledDirectory, startRelays } from './fixtures.js';

const nameOf = (secretKey) => Buffer.from(ed25519.getPublicKey(secretKey)).toString('hex');

/** Resolves to its address once it can be reached. */
function hide({ port }, via, { url }, secretKey = randomBytes(32)) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  return new Promise((resolve, reject) => {
    const settings = {
      ...{ via: parseVia(via), rendezvous: new URL(url), secretKey, repostMs: 50 },
      directory: { host: '127.0.0.1', port },
      onReachable: () => resolve(`${url}#hidden=${nameOf(secretKey)}`),
    };
    serveHidden(settings, () => {}, stop.signal).catch(reject);
  });
}

test('a hidden directory is found under its own key only, and after its rendezvous restarts', async () => {
  const directory = await startFilledDirectory();
  const mesh = await startRelays({}, {}, { rendezvous: true });
  const [, itsEntry, rendezvous] = mesh.relays;
  const url = await hide(directory, mesh.via(2, itsEntry), rendezvous);
  expect(await directory.find(mesh.via(), url)).toBe(directory.record.text);
  const other = `${rendezvous.url}#hidden=${nameOf(randomBytes(32))}`;
  await expect(directory.find(mesh.via(), other)).rejects.toThrow(
    'No hidden directory with that key',
  );

  await rendezvous.stop();
  await rendezvous.start();
  await eventually(() => directory.find(mesh.via(), url).catch(String)).toBe(directory.record.text);
});

test('a hidden directory drops a payload that is sent to it again under new marks', async () => {
  onTestFinished(() => vi.restoreAllMocks());
  const directory = await startFilledDirectory();
  const mesh = await startRelays({}, {}, { rendezvous: true });
  const url = await hide(directory, mesh.via(2, mesh.relays[1]), mesh.relays[2]);
  const { send } = Session.prototype;
  vi.spyOn(Session.prototype, 'send').mockImplementation(function (payload, nested) {
    send.call(this, payload, nested);
    if (nested) send.call(this, payload, nested);
  });
  const receive = vi.spyOn(Responder.prototype, 'receive');
  expect(await directory.find(mesh.via(), url)).toBe(directory.record.text);
  const payloads = receive.mock.calls.map(([, payload]) => Buffer.from(payload).toString('hex'));
  expect(new Set(payloads).size).toBe(payloads.length);
});

test("a hidden directory's expiry steps by its masked clock, and not by the host's", async () => {
  const justBefore = Math.floor(Date.now() / 300_000) * 300 + 295;
  vi.setSystemTime(justBefore * 1000);
  onTestFinished(() => vi.useRealTimers());
  const serve = vi.spyOn(Notices.prototype, 'serve');
  onTestFinished(() => serve.mockRestore());
  const [mesh, secretKey] = [await startRelays({}, { rendezvous: true }), randomBytes(32)];
  await hide({ port: 1 }, mesh.via(), mesh.relays[1], secretKey);
  const { expires } = readNotice(serve.mock.calls[0][0].body);
  expect(expires).toBe(hornet.expiryAt(maskedClockFor(secretKey)()));
  expect(expires).toBe(hornet.expiryAt(justBefore) + 300);
});

test('a relay is a rendezvous only if its operator says so', async () => {
  const mesh = await startRelays({}, {});
  await expect(hide({ port: 1 }, mesh.via(), mesh.relays[1])).rejects.toThrow(
    'It is no rendezvous',
  );
});

test('a notice is taken only if it is signed, fresh, for this relay and from its own session', () => {
  const [here, owner] = [randomBytes(32), randomBytes(32)];
  let now = 1000;
  const notices = new Notices(here, () => now, 1);
  function post({ expires = 1600, rendezvous = here, key = owner, from, spoil = (it) => it } = {}) {
    const poster = randomBytes(16);
    const fields = {
      poster,
      callee: randomBytes(32),
      expires,
      address: randomBytes(ADDRESS_BYTES),
    };
    const body = spoil(signNotice(fields, rendezvous, key));
    const requester = { id: (from ?? poster).toString('hex') };
    return notices.serve({ method: 'POST', path: RELAY_ROUTES.notice, body }, requester).status;
  }
  const read = () =>
    notices.serve({ method: 'GET', path: `${RELAY_ROUTES.notice}?key=${nameOf(owner)}` }).status;

  expect(post({ rendezvous: randomBytes(32) })).toBe(403);
  expect(post({ from: randomBytes(16) })).toBe(403);
  expect(post({ spoil: (bytes) => bytes.with(100, bytes[100] ^ 1) })).toBe(403);
  expect([post({ expires: 1000 }), post({ expires: 2201 }), read()]).toEqual([409, 409, 404]);
  expect([post(), read(), post({ expires: 1599 })]).toEqual([204, 200, 409]);
  expect([post({ key: randomBytes(32) }), post({ expires: 1900 })]).toEqual([503, 204]);
  now = 1900;
  notices.sweep();
  expect([read(), post({ key: randomBytes(32), expires: 2000 })]).toEqual([404, 204]);
});
