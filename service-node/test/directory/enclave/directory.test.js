import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ENCLAVE_ROUTES } from '#sdk/wire/enclave.js';
import { SealedStore } from '#service/directory/enclave/sealed-store.js';
import { failure } from '../../../../sdk-ts/test/support/fixtures.js';
import {
  commitments,
  HOUR,
  NOW,
  onion,
  sample,
  startDirectory,
  tokenKey,
} from '../../support/directory.js';
import { startSealed } from './fixtures.js';

const sizesOf = (calls, wanted) =>
  new Set(
    calls
      .filter(({ name }) => name === wanted)
      .map((it) => `${it.sent.length} ${it.result.length}`),
  );

test('it serves descriptors of every size with their token keys, and all lookups look alike', async () => {
  const directory = await startSealed();
  const services = [0, 3, 10, 20].map((introductionPoints) => sample({ introductionPoints }));
  for (const service of services) expect(await directory.publish(service)).toBe('stored');
  const keys = Array.from({ length: 16 }, tokenKey);
  expect(await directory.hand('commitments', commitments(keys, services[3]))).toBeUndefined();

  for (const service of services) expect(await directory.served(service)).toBe(service.text);
  expect((await directory.find(services[3])).tokenKeys).toHaveLength(16);
  expect((await directory.find(sample())).directories).toMatchObject([{ outcome: 'absent' }]);
  expect(sizesOf(directory.calls, 'lookUp')).toEqual(new Set(['84 33800']));
  expect(new Set([...sizesOf(directory.calls, 'upload')].map((it) => it.split(' ')[0])).size).toBe(
    1,
  );
});

test('nothing that the host sees or stores holds a blinded key or any of a descriptor', async () => {
  const service = sample();
  const list = Buffer.from(commitments([tokenKey()], service));
  const packed = Buffer.from(onion.Descriptor.fromText(service.text, NOW).packed());
  const pieces = (bytes) =>
    Array.from({ length: bytes.length / 16 }, (_, at) => bytes.subarray(16 * at, 16 * at + 16));
  const key = Buffer.from(service.blindedKey);
  const secrets = [
    key,
    key.toString('hex'),
    key.toString('base64url'),
    packed,
    service.text,
    list,
  ].flatMap((it) => pieces(Buffer.from(it)));
  const filesIn = (folder) => readdirSync(folder).map((name) => readFileSync(join(folder, name)));
  const leaksIn = (places) => secrets.filter((secret) => places.some((it) => it.includes(secret)));

  const directory = await startSealed();
  await directory.publish(service);
  await directory.hand('commitments', list);
  expect(await directory.served(service)).toBe(service.text);
  await directory.stop();
  const traffic = directory.calls.flatMap(({ sent, result }) => [sent, result]);
  expect(
    leaksIn([...traffic, ...filesIn(directory.data), Buffer.from(directory.log.join())]),
  ).toEqual([]);

  // The same search does find them on the disk of an ordinary directory.
  const ordinary = await startDirectory();
  await ordinary.core.publish(service.text);
  await ordinary.stop();
  expect(leaksIn(filesIn(ordinary.data)).length).toBeGreaterThan(packed.length / 17);
});

test('it keeps the rules of any directory', async () => {
  const directory = await startSealed();
  const first = sample({ revision: 5 });
  const revised = (revision, options) => sample({ identity: first, revision, ...options });
  const second = revised(6);
  expect(await directory.publish(first)).toBe('stored');
  expect(await directory.publish(first)).toBe('stored');
  expect(await directory.publish(revised(5))).toBe('old-revision');
  expect(await directory.publish(revised(9, { expires: NOW + 200 * HOUR }))).toBe('too-far-ahead');
  expect(await directory.publish(second)).toBe('stored');

  const [a, b] = [tokenKey(), tokenKey()];
  const held = commitments([a], first);
  await directory.hand('commitments', held);
  expect(await directory.hand('commitments', commitments([b], first))).toMatchObject({
    code: 'not-continued',
    content: held,
  });
  expect(await directory.hand('commitments', commitments([a, b], first))).toBeUndefined();
  expect((await directory.hand('commitments', held.with(200, held[200] ^ 1))).code).toBe('invalid');
  expect((await directory.hand('commitments', commitments([a], first, NOW - 72 * HOUR))).code).toBe(
    'expired',
  );
  expect(await directory.served(first)).toBe(second.text);

  directory.now += 3 * HOUR + 1;
  expect(await directory.find(first)).toMatchObject({ published: false, tokenKeys: [{}, {}] });
  expect(await directory.publish(first), 'after the newer one has gone').toBe('old-revision');
});

test('new records cost work as it fills, updates do not, and expiry makes room', async () => {
  const directory = await startSealed({ capacity: 2, price: 4 });
  const [first, second] = [sample({ expires: NOW + HOUR }), sample()];
  const paymentsFor = async (service) => {
    const before = directory.calls.length;
    expect(await directory.publish(service)).toBe('stored');
    return directory.calls.slice(before).filter(({ name }) => name === 'upload').length;
  };
  // It asks and then stores; with work, it asks once more.
  expect(await paymentsFor(first)).toBe(2);
  expect(await paymentsFor(second)).toBe(3);
  expect(await paymentsFor(sample({ identity: second, revision: 2 }))).toBe(1);
  await expect(directory.publish(sample())).rejects.toThrow('full');

  directory.now += 2 * HOUR;
  expect(await directory.served(first)).toBeUndefined();
  const third = sample();
  expect(await directory.publish(third)).toBe('stored');
  expect(await directory.served(third)).toBe(third.text);
});

test('its records outlast a restart, but open on no other machine, in no other slot and not once altered', async () => {
  const first = await startSealed();
  const [{ data }, service] = [first, sample()];
  await first.publish(service);
  await first.stop();
  await expect(startSealed({ data, machine: { sealingKey: 'another machine.' } })).rejects.toThrow(
    'a sealed record does not open',
  );

  const second = await startSealed({ data });
  expect(await second.served(service)).toBe(service.text);
  await second.stop();
  const store = await SealedStore.open(join(data, 'sealed.mdb'));
  const sealed = Buffer.from(store.read(0));
  await store.close();
  const restore = (slot, bytes) => second.program.call('restore', Uint8Array.of(0, slot), bytes);
  await expect(restore(1, sealed)).rejects.toThrow('does not open');
  await expect(restore(0, sealed.with(99, sealed[99] ^ 1))).rejects.toThrow('does not open');
  await expect(restore(0, sealed.with(0, 2))).rejects.toThrow('newer format');
});

test('a client sends nothing to an enclave that it cannot trust', async () => {
  const directory = await startSealed({ machine: { isDebug: true } });
  await expect(directory.find(sample())).rejects.toEqual(failure('attestation-failed', 'Debug'));
  await expect(directory.publish(sample())).rejects.toEqual(failure('attestation-failed'));
  expect(directory.calls.filter(({ name }) => name !== 'sweep')).toEqual([]);
  await expect(directory.find(sample(), directory.origin)).rejects.toThrow('#enclave=');
});

test('a host can neither forge a reply nor use a request for another purpose or two hours on', async () => {
  const directory = await startSealed();
  const { program } = directory;
  await directory.find(sample());
  const { sent, result } = directory.calls.find(({ name }) => name === 'lookUp');
  expect((await program.call('lookUp', sent)).equals(result), 'a replay gets a new nonce').toBe(
    false,
  );
  await expect(program.call('share', Buffer.alloc(6), sent)).rejects.toThrow('does not decrypt');
  for (const hour of [1, 2]) {
    directory.now = NOW + hour * HOUR;
    await fetch(directory.origin + ENCLAVE_ROUTES.attestation);
    const { status } = await fetch(directory.origin + ENCLAVE_ROUTES.lookup, {
      method: 'POST',
      body: sent,
    });
    expect(status).toBe(hour === 1 ? 200 : 400);
  }

  program.request = async () => result;
  await expect(directory.find(sample())).rejects.toEqual(failure('malformed', "not its enclave's"));
});
