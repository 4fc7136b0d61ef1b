import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Site } from '#extension/background/site.js';
import { parseKept } from '#extension/background/site-record.js';
import { ROUTES } from '#sdk/wire/names.js';
import { startGate } from '../../sdk-ts/test/support/gate.js';

const SAMPLE = readFileSync(new URL('vectors/kept-site.txt', import.meta.url), 'utf8');

vi.stubGlobal('browser', { permissions: { contains: async () => true } });

test('what was kept opens, with lists or without, and newer lists are refused', () => {
  const [wallet, lists] = SAMPLE.split('\n');
  expect(parseKept(SAMPLE)).toMatchObject({
    wallet,
    savedLists: { listedAt: 1798188600.5, lists: [{ keys: [{ key: 'AAAA' }] }] },
  });
  expect([parseKept(wallet), parseKept('')]).toEqual([{ wallet }, {}]);
  const newer = `${wallet}\n${lists.replace('"version":1', '"version":2')}`;
  expect(() => parseKept(newer)).toThrow('a later version');
});

test('after a restart, a failed lookup releases no kept token that the last list left out', async () => {
  const gate = await startGate();
  onTestFinished(gate.close);
  const challenge = (await fetch(gate.origin + ROUTES.pass)).headers.get('www-authenticate');
  let disk = '';
  const lookups = { directories: ['a'], run: () => [] };
  const services = {
    lookups,
    scheduler: { isIdle: true, run: (order) => order.run({}), end() {} },
    vault: {
      async write(_name, text) {
        disk = text;
      },
    },
    via: () => '',
    save() {},
  };
  const start = () =>
    new Site(new URL(gate.origin).host, { kept: true, ...parseKept(disk) }, services);
  await start().stocking.fill(gate.origin, challenge);

  lookups.run = () => [Promise.resolve({ url: 'a', tokenKeys: [] })];
  expect(await start().answer(new URL(gate.origin), challenge, 1)).toBeUndefined();

  lookups.run = () => [Promise.resolve(undefined)];
  const site = start();
  expect(await site.answer(new URL(gate.origin), challenge, 1)).toBeUndefined();
  expect([site.failure.code, await site.wallet.balance()]).toEqual(['key-contradicted', 8]);
});
