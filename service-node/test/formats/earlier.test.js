/** Whatever an earlier release stored is still read, in full. */

import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { Valkey } from 'iovalkey';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readRecord } from '#sdk/lookup/read-record.js';
import { loadOnion } from '#sdk/onion/module.js';
import { Wallet } from '#sdk/wallet/wallet.js';
import { toBase64url } from '#sdk/wire/bytes.js';
import { encodeRecord } from '#sdk/wire/directory.js';
import { RecordStore } from '#service/directory/record-store.js';
import { findAddress } from '#service/gate/admin/files.js';
import { signersFromFile } from '#service/gate/publisher/signer-provider.js';
import { readSigners } from '#service/gate/publisher/signers.js';
import { WAIT_ROUTE } from '#service/gate/waiting/names.js';
import { MINIMUM_WAIT_SECONDS } from '#service/gate/waiting/ticket-queue.js';
import { startRedis } from '#support/redis.js';
import { startGate } from '../support/gate.js';
import { ask } from '../support/http.js';
import { lacks } from '../support/programs.js';
import { keysOf, orderFrom, SITE, spend, submit } from '../support/tokens.js';
import { folderWith, jsonOf, THEN } from './kept.js';

const onion = await loadOnion();
const GIVEN = jsonOf('given-out.json');
const [WORK_KEY, , MEMBER_KEY] = GIVEN.keys;
const host = SITE;

const gateWith = (options) => startGate({ now: THEN, price: 1, tokenTypes: [5, 1], ...options });
const onFile = (options) => gateWith({ data: folderWith('secret', 'spent.mdb'), ...options });

async function onRedis(options) {
  const redis = await startRedis();
  onTestFinished(redis.close);
  const client = new Valkey({ host: '127.0.0.1', port: redis.port });
  // Each character is one byte.
  for (const [command, ...values] of jsonOf('redis.json')) {
    await client.call(command, ...values.map((value) => Buffer.from(value, 'latin1')));
  }
  client.disconnect();
  return gateWith({ data: folderWith('secret'), store: redis.url, ...options });
}

const outcomeOf = ({ code, status }) => code ?? status;

/** The outcomes of sending a paid batch three more times. */
async function repeat(gate, { body, header }, name) {
  const order = { body: Buffer.from(body, 'base64url') };
  const send = () => submit(gate, order, undefined, { host, [name]: header }).then(outcomeOf);
  return [await send(), await send(), await send()];
}

async function claim(gate, grant) {
  const key = (await keysOf(gate, SITE)).find(({ keyClass }) => keyClass === 'member');
  const order = await orderFrom(gate, 2, { site: SITE, key });
  return outcomeOf(await submit(gate, order, undefined, { host, 'postern-grant': grant }));
}

const storedWallet = () => new Map(Object.entries(jsonOf('wallet.json')));

describe.each([
  ['its file', onFile, false],
  ['Redis', onRedis, lacks('redis-server')],
])("a gate's secret, with the store in %s", (_name, start, isMissing) => {
  test.skipIf(isMissing)('gives the same keys, and remembers all that was used', async () => {
    const gate = await start({ memberTokens: 3, spendsPerKey: 2 });
    const keys = (await keysOf(gate, SITE)).map((it) => ({
      ...it,
      publicKey: toBase64url(it.publicKey),
    }));
    expect(keys).toEqual(GIVEN.keys);
    expect(gate.core.issuer.keys.list(SITE).map(({ generation }) => generation)).toEqual([
      1, 1, 0, 0,
    ]);

    const unspent = JSON.parse(storedWallet().get(`postern:${SITE}`)).purses[0].tokens;
    const outcomes = [];
    for (const token of [GIVEN.voidedToken, GIVEN.spentToken, ...unspent]) {
      outcomes.push(outcomeOf(await spend(gate, token, { host })));
    }
    // The last shows that the spent token still counts towards the cap of two.
    expect(outcomes).toEqual(['token-expired', 'token-spent', 200, 'gate-full']);

    expect(await repeat(gate, GIVEN.paidByWork, 'postern-work')).toEqual([200, 200, 'work-used']);
    expect(await repeat(gate, GIVEN.paidByGrant, 'postern-grant')).toEqual([
      200,
      200,
      'grant-used',
    ]);
    expect(await claim(gate, GIVEN.paidByGrant.header)).toBe('grant-used');
    expect(await claim(gate, GIVEN.unusedGrant)).toBe('member-limit');
    expect(gate.log).toEqual([]);

    const record = (expires) => {
      const ledger = { name: Buffer.from('old'), expires, capacity: 1, staysExpired: true };
      return gate.core.store.record(ledger, Buffer.alloc(32), 1);
    };
    expect(await record(1_700_000_000)).toBe('ledger-expired');
    expect(await record(1_700_000_001)).toBe('recorded');
  });
});

test('a pass, a grant, a ticket and every token in a wallet are still taken', async () => {
  const gate = await onFile();
  const { passes, issuer } = gate.core;
  expect(passes.open({ site: SITE }, GIVEN.pass.replace('postern=', ''))).toMatchObject({
    expires: THEN + 600,
    queueClass: 'work',
  });
  expect((await ask(gate, '/', { headers: { host, cookie: GIVEN.pass } })).status).toBe(200);

  expect(await claim(gate, GIVEN.unusedGrant)).toBe(200);
  // The same name must still be the same member, or an upgrade would refill every allowance.
  gate.core.settings.memberTokens = 5;
  const fresh = issuer.grants.seal(issuer.grants.read('2; subject="alice"'), SITE);
  expect(await claim(gate, fresh)).toBe('member-limit');

  const wallet = new Wallet(SITE, storedWallet(), () => THEN);
  for (let count = 0; count < 4; count++) {
    const token = await wallet.take([WORK_KEY.publicKey, MEMBER_KEY.publicKey]);
    expect((await spend(gate, token, { host })).status).toBe(200);
  }

  const wait = () => ask(gate, WAIT_ROUTE, { headers: { host, cookie: GIVEN.ticket } });
  gate.now = THEN + MINIMUM_WAIT_SECONDS - 1;
  expect((await wait()).headers['postern-wait']).toBe('early');
  gate.now += 1;
  expect((await wait()).headers['postern-wait']).toBe('ready');
});

test("a gate's state still gives its rotations and the names in use", async () => {
  const { core } = await gateWith({ data: folderWith('secret', 'state.json') });
  // The store is missing, so one more rotation follows the one that is remembered.
  expect(core.issuer.keys.list(SITE).map(({ generation }) => generation)).toEqual([2, 2]);
  expect([SITE, 'other.test'].map((it) => core.issuer.names.isEstablished(it))).toEqual([
    true,
    false,
  ]);
});

test('a wallet keeps its tokens, the keys that it has seen and its recent spend', async () => {
  const wallet = () => new Wallet(SITE, storedWallet(), () => THEN);
  expect(await wallet().holdings()).toEqual(
    [WORK_KEY, MEMBER_KEY].map(({ publicKey, keyClass, notAfter }) => {
      return { key: publicKey, keyClass, notAfter, count: 2 };
    }),
  );

  const watched = wallet();
  await watched.witness([...'abc']);
  await watched.witness([...'def']);
  await watched.witness([WORK_KEY.publicKey, MEMBER_KEY.publicKey]);
  await expect(watched.witness(['ninth'])).rejects.toMatchObject({ code: 'too-many-keys' });

  const drained = wallet();
  await drained.add({
    key: 'k',
    keyClass: 'work',
    notAfter: THEN + 1,
    tokens: [...'x'.repeat(12)],
  });
  for (let count = 0; count < 11; count++) await drained.take(['k']);
  await expect(drained.take(['k'])).rejects.toMatchObject({ code: 'spend-limit' });
});

test("a directory's records are all there, and pass a client's checks", async () => {
  const { address, descriptorSha256, entries } = jsonOf('published.json');
  const data = folderWith('records.mdb');
  const store = await RecordStore.open(join(data, 'records.mdb'));
  const stored = Object.fromEntries(store.entries());
  const record = encodeRecord(store.record(Object.keys(entries)[0]));
  await store.close();
  expect(stored).toEqual(entries);

  const period = onion.periodAt(THEN, 1440);
  const service = new onion.Service(address, period, 1440);
  const { descriptor, tokenKeys } = readRecord(onion, { service, period, now: THEN }, record);
  expect(createHash('sha256').update(descriptor.text).digest('hex')).toBe(descriptorSha256);
  expect(tokenKeys).toEqual(
    [WORK_KEY, MEMBER_KEY].map(({ publicKey, ...rest }) => ({ key: publicKey, ...rest })),
  );
});

test('each signer still signs for its period', async () => {
  const path = join(folderWith('signers.json'), 'signers.json');
  const { address } = jsonOf('published.json');
  const first = onion.periodAt(THEN, 1440);
  expect(await readSigners(path)).toMatchObject({ address, firstPeriod: first });
  const signers = await signersFromFile(onion, path, 1440);
  expect(await signers.lastsUntil()).toBe(onion.periodStart(first + 2, 1440));
  for (const period of [first, first + 1]) {
    const service = new onion.Service(address, period, 1440);
    const list = onion.Commitments.sign(service, await signers.signerFor(period), new Uint8Array());
    const checked = new onion.Commitments(list, onion.periodStart(period, 1440));
    expect(checked.open(service)).toHaveLength(0);
  }
});

test('the note of the admin listener is read', async () => {
  expect(await findAddress(folderWith('admin.json'))).toEqual({ host: '127.0.0.1', port: 9090 });
});

test("a member's cookie, and the list of access keys", async () => {
  const { voucher, accessKey, accessKeys } = jsonOf('members.json');
  const gate = await onFile();
  await gate.core.store.swap('access-keys', undefined, accessKeys);
  await gate.core.accessKeys.refresh();
  for (const shown of [{ cookie: voucher }, { 'postern-access': accessKey }]) {
    expect((await ask(gate, '/', { headers: { host, ...shown } })).status).toBe(200);
  }
  expect(await gate.core.accessKeys.list.list()).toEqual([{ name: 'ci', added: THEN }]);
});
