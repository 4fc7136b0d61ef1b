import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Vault } from '#extension/background/vault.js';

function vaultOn(items = {}) {
  const disk = {
    get: async (key) => ({ [key]: items[key] }),
    set: async (more) => void Object.assign(items, more),
    remove: async (key) => void delete items[key],
  };
  return { items, vault: new Vault(disk) };
}

const entryNames = (items) => Object.keys(items).filter((name) => name !== 'salt');

test('reading and removing write nothing', async () => {
  const { items, vault } = vaultOn();
  expect(await vault.read('a.onion')).toBeUndefined();
  await vault.remove('a.onion');
  expect(items).toEqual({});
});

test('each site gets its own wallet back after a restart, also when written at once', async () => {
  const { items, vault } = vaultOn();
  await Promise.all([vault.write('a.onion', 'first'), vault.write('b.onion', 'second')]);
  const { vault: reopened } = vaultOn(items);
  const read = ['a.onion', 'b.onion', 'c.onion'].map((site) => reopened.read(site));
  expect(await Promise.all(read)).toEqual(['first', 'second', undefined]);
});

test('the disk shows neither address nor wallet, and names differ between computers', async () => {
  const [one, other] = [vaultOn(), vaultOn()];
  for (const { vault } of [one, other]) await vault.write('newsroom.onion', 'a secret token');
  const [name] = entryNames(one.items);
  const decoded = [name.slice('kept:'.length), one.items[name]].map((text) =>
    Buffer.from(text, 'base64url'),
  );
  expect(`${JSON.stringify(one.items)}${decoded}`).not.toMatch(/newsroom|secret/);
  expect(entryNames(other.items)).not.toEqual([name]);
});

test('a write that is under way does not outlive a removal', async () => {
  const { items, vault } = vaultOn();
  await Promise.all([vault.write('a.onion', 'wallet'), vault.remove('a.onion')]);
  expect(entryNames(items)).toEqual([]);
});

test.each([
  ['of a later format', 0],
  ['altered', 20],
])('an entry that is %s is refused', async (_, position) => {
  const { items, vault } = vaultOn();
  await vault.write('a.onion', 'wallet');
  const [name] = entryNames(items);
  const bytes = Buffer.from(items[name], 'base64url');
  bytes[position] += 1;
  items[name] = bytes.toString('base64url');
  await expect(vault.read('a.onion')).rejects.toMatchObject({ code: 'storage' });
});

/** As Postern 0.1.0 wrote it. Every later release must open it, so never write it again. */
const kept = () => JSON.parse(readFileSync(new URL('vectors/vault.json', import.meta.url)));

test("an earlier release's entries are all read", async () => {
  const { disk, wallets } = kept();
  const { vault } = vaultOn(disk);
  expect(entryNames(disk)).toHaveLength(2);
  for (const [site, wallet] of Object.entries(wallets)) expect(await vault.read(site)).toBe(wallet);
});

test("a later release's entry is neither read nor replaced", async () => {
  const { disk } = kept();
  const [name] = entryNames(disk);
  disk[name] = Buffer.from(disk[name], 'base64url').fill(2, 0, 1).toString('base64url');
  const { items, vault } = vaultOn({ ...disk });
  await expect(vault.write('a.onion', 'wallet')).rejects.toThrow('a later version of Postern');
  await expect(vault.read('a.onion')).rejects.toThrow('a later version of Postern');
  expect(items).toEqual(disk);
});
