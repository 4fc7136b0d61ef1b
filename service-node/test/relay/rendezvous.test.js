/** Hidden directories, and the notices that lead to them. */

import { randomBytes } from 'node:crypto';
import { ed25519 } from '@noble/curves/ed25519.js';
import { expect, onTestFinished, test } from 'vitest';
import { parseVia } from '#sdk/relay/via.js';
import { signNotice } from '#sdk/wire/notice.js';
import { ADDRESS_BYTES, RELAY_ROUTES } from '#sdk/wire/relay.js';
import { serveHidden } from '#service/relay/hidden.js';
import { Notices } from '#service/relay/notices.js';
import { eventually } from '../ring/setting.js';
import { startFilledDirectory, startRelays } from './setting.js';

const nameOf = (secretKey) => Buffer.from(ed25519.getPublicKey(secretKey)).toString('hex');

/** Resolves to its address once it can be reached. */
function hide({ port }, via, { url }) {
  const [secretKey, stop] = [randomBytes(32), new AbortController()];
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
    const asker = { id: (from ?? poster).toString('hex') };
    return notices.serve({ method: 'POST', path: RELAY_ROUTES.notice, body }, asker).status;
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
