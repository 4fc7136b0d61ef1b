/** What a later release stored is refused, and left as it is. For Redis, see the store's tests. */

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import { expect, test } from 'vitest';
import { Wallet } from '#sdk/wallet/wallet.js';
import { formatGrant, parseGrant } from '#sdk/wire/grant.js';
import { openDirectory } from '#service/directory/directory.js';
import { findAddress } from '#service/gate/admin/files.js';
import { Sealer } from '#service/gate/issuer/sealer.js';
import { KeptMode } from '#service/gate/kept-mode.js';
import { readSigners, writeSigners } from '#service/gate/publisher/signers.js';
import { Tickets } from '#service/gate/waiting/tickets.js';
import { startGate } from '../support/gate.js';
import { SITE } from '../support/tokens.js';
import { folderWith, jsonOf, THEN } from './kept.js';

const GIVEN = jsonOf('given-out.json');
const raised = (json) => json.replace(/("version": ?)1/, '$12');
const raiseFile = (path) => writeFileSync(path, raised(readFileSync(path, 'utf8')));

async function editLmdb(path, edit) {
  const root = open({ path, noSubdir: true, maxDbs: 32 });
  edit(root);
  await root.close();
}

/** With more tables than today's code can open, which must not be taken for damage. */
const raiseLmdb = (path) =>
  editLmdb(path, (root) => {
    root.openDB({ name: 'meta' }).putSync('version', 2);
    for (let count = 0; count < 20; count++) root.openDB({ name: `table ${count}` });
  });

const raiseRotations = (path) =>
  editLmdb(path, (root) => {
    const values = root.openDB({ name: 'values' });
    values.putSync('key-rotations', raised(values.get('key-rotations')));
  });

const raiseSecret = (path) => writeFileSync(path, `v2:${readFileSync(path)}`);

const gate = (data) => startGate({ data });
const directory = (data) => openDirectory({ data }, () => {});
const keptMode = (data) => new KeptMode(data, () => {}).load('auto');
const signers = (data) => readSigners(join(data, 'signers.json'));
const certify = (data) => writeSigners(join(data, 'signers.json'), jsonOf('published.json'));

test.each([
  ["a gate's store", 'spent.mdb', raiseLmdb, gate],
  ['the rotations', 'spent.mdb', raiseRotations, gate],
  ["the gate's state", 'state.json', raiseFile, gate],
  ['the secret', 'secret', raiseSecret, gate],
  ["a directory's records", 'records.mdb', raiseLmdb, directory],
  ['the signers, when read', 'signers.json', raiseFile, signers],
  ['the signers, when renewed', 'signers.json', raiseFile, certify],
  ['the kept mode', 'mode.json', raiseFile, keptMode],
  ['the note of the admin listener', 'admin.json', raiseFile, findAddress],
])('%s', async (_name, file, raise, use) => {
  const data = folderWith(file);
  const path = join(data, file);
  await raise(path);
  const before = readFileSync(path);
  await expect(use(data)).rejects.toThrow(
    /has format 2, and this Postern reads|a newer (version|Postern)/,
  );
  expect(readFileSync(path).equals(before)).toBe(true);
});

test('a wallet', async () => {
  const [[name, text]] = Object.entries(jsonOf('wallet.json'));
  const storage = new Map([[name, raised(text)]]);
  const wallet = new Wallet(SITE, storage, () => THEN);
  const purse = { key: 'k', keyClass: 'work', notAfter: THEN + 1, tokens: ['t'] };
  for (const use of [wallet.add(purse), wallet.witness(['k']), wallet.take(['k'])]) {
    await expect(use).rejects.toThrow('a later version of Postern wrote it');
  }
  expect([...storage]).toEqual([[name, raised(text)]]);
});

test('a pass, a ticket or a grant, though a newer replica sealed it with the same secret', async () => {
  const { core } = await startGate({ data: folderWith('secret'), now: THEN });
  const resealed = (purpose, version) => {
    const bytes = Buffer.from(GIVEN[purpose].split('=')[1], 'base64url').fill(version, 0, 1);
    return new Sealer(core.secret.derive(purpose), version, bytes.length - 24).seal(bytes, SITE);
  };
  const passes = [1, 2].map((version) =>
    core.passes.open({ site: SITE }, resealed('pass', version)),
  );
  expect(passes).toMatchObject([{ expires: THEN + 600 }, { code: 'pass-invalid' }]);
  const tickets = new Tickets(core.secret, core.clocks);
  const opened = [1, 2].map((version) => tickets.open(SITE, resealed('ticket', version)));
  expect(opened).toMatchObject([{ issued: THEN }, undefined]);

  const grant = parseGrant(GIVEN.unusedGrant);
  grant.sealed[0] = 2;
  const claim = { header: formatGrant(grant), site: SITE, tokens: 1 };
  expect((await core.issuer.grants.charge(claim)).code).toBe('grant-invalid');
});

test('the list of access keys', async () => {
  const { accessKey, accessKeys } = jsonOf('members.json');
  const { core, log } = await startGate();
  await core.store.swap('access-keys', undefined, raised(accessKeys));
  await core.accessKeys.refresh();
  expect(core.accessKeys.passFor(accessKey)).toBeUndefined();
  expect(log).toEqual([expect.stringContaining('has format 2')]);
  await expect(core.accessKeys.list.add('feed', THEN)).rejects.toThrow('has format 2');
  expect(await core.store.read('access-keys')).toBe(raised(accessKeys));
});
