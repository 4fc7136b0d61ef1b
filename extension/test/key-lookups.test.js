import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { KeyLookups } from '#extension/background/key-lookups.js';
import { Site } from '#extension/background/site.js';
import { WorkBudget } from '#extension/background/work-budget.js';
import { DEFAULT_SETTINGS } from '#extension/settings.js';
import { queryRoute } from '#sdk/wire/directory.js';
import { ROUTES } from '#sdk/wire/names.js';
import { startGate } from '../../sdk-ts/test/support/gate.js';
import { lyingDirectory } from '../../sdk-ts/test/support/lying-directory.js';

const ADDRESS = 'mdbaf2pazpqrnza7tzovn4y72ryp2bhsha44phllsacqop4manrsckyd.onion';

vi.stubGlobal('browser', {
  permissions: { contains: async () => true },
  runtime: { getPlatformInfo() {} },
  storage: { session: { set: async () => {} } },
});

async function gateWith(options) {
  const gate = await startGate(options);
  onTestFinished(gate.close);
  return gate;
}

async function serve(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return { server, origin: `http://127.0.0.1:${server.address().port}` };
}

/** Looks up at a directory's gate, behind which there is no directory. */
function lookupsAt(gate, budget, unchosen) {
  const settings = { ...DEFAULT_SETTINGS, directories: [gate.origin] };
  const lookups = new KeyLookups(budget, () => settings, unchosen);
  return (isChosen) => Promise.all(lookups.run(ADDRESS, isChosen, new AbortController().signal));
}

test("work for a directory's gate is charged, and ends at the time cap", async () => {
  const gate = await gateWith({ price: 16 });
  const budget = new WorkBudget();
  const lookUp = lookupsAt(gate, budget);
  expect(await lookUp(true)).toEqual([undefined]);
  expect(gate.batches).toEqual([1]);
  const [{ site: account, seconds }] = budget.charges;
  expect(seconds).toBeGreaterThan(0);

  budget.charge(account, DEFAULT_SETTINGS.capSeconds);
  await lookUp(true);
  expect(gate.batches).toEqual([1]);
});

test("a directory's gate has a share of the time cap, which nothing else can use up", async () => {
  const gates = [await gateWith({ price: 16 }), await gateWith({ price: 16 })];
  const settings = { ...DEFAULT_SETTINGS, directories: gates.map(({ origin }) => origin) };
  const budget = new WorkBudget();
  budget.charge(`directory ${gates[0].origin}`, settings.capSeconds / 2);
  budget.charge(ADDRESS, 3 * settings.capSeconds);
  const lookups = new KeyLookups(budget, () => settings);
  await Promise.all(lookups.run(ADDRESS, true, new AbortController().signal));
  expect(gates.map(({ batches }) => batches)).toEqual([[], [1]]);
});

test("a directory that stalls does not hold back another's answer, and is not cut off by it", async () => {
  const table = lyingDirectory([]);
  const honest = await serve(async (request, response) => {
    response.end(table(request.url, await buffer(request)));
  });
  const stalling = await serve();
  const asked = once(stalling.server, 'request');

  const directories = [stalling.origin, honest.origin];
  const lookups = new KeyLookups(new WorkBudget(), () => ({ ...DEFAULT_SETTINGS, directories }));
  const [stalled, answered] = lookups.run(ADDRESS, true, new AbortController().signal);
  expect(await answered).toMatchObject({ url: `${honest.origin}/`, outcome: 'absent' });

  const [, response] = await asked;
  expect(response.destroyed).toBe(false);
  response.writeHead(404).end();
  expect(await stalled).toBeUndefined();
});

test('sites that the visitor did not choose share 60 lookups an hour', async () => {
  const gate = await gateWith({ mode: 'open', site: () => ({ status: 404 }) });
  const earlier = [Date.now() - 3_600_000, ...Array(59).fill(Date.now())];
  const lookUp = lookupsAt(gate, new WorkBudget(), earlier);
  const asked = [];
  for (const isChosen of [false, false, true]) {
    await lookUp(isChosen);
    asked.push(gate.log.filter(({ url }) => url === queryRoute()).length);
  }
  expect(asked).toEqual([1, 1, 2]);
});

test('after a late contradiction, neither a stored nor an unsent token leaves', async () => {
  const gate = await gateWith();
  const { host } = new URL(gate.origin);
  const challenge = (await fetch(gate.origin + ROUTES.pass)).headers.get('www-authenticate');
  const lookups = { directories: ['a'], run: () => [] };
  const scheduler = { isIdle: true, run: (order) => order.run({}), end() {} };
  const site = new Site(host, {}, { scheduler, lookups, via: () => '', save() {} });
  const answer = () => site.answer(new URL(gate.origin), challenge, 1);
  await site.stocking.fill(gate.origin, challenge);
  const unsent = await answer();
  expect([site.keyStatus, unsent]).toEqual(['unchecked', { token: expect.any(String) }]);
  site.giveBack(unsent, challenge);

  lookups.run = () => [Promise.resolve({ url: 'a', tokenKeys: [] })];
  site.record.keyCheck.last.at = 0;
  await site.watchKeys(gate.origin, undefined, true);
  await vi.waitUntil(() => site.isStopped);
  // As after "Try again".
  site.update({ trouble: undefined });
  expect(await answer()).toBeUndefined();
  expect([site.keyStatus, site.failure.code]).toEqual(['contradicted', 'key-contradicted']);
});
