import { expect, onTestFinished, test, vi } from 'vitest';
import { Stop } from '#extension/background/failures.js';
import { Site } from '#extension/background/site.js';
import { startGate } from '../../sdk-ts/test/support/gate.js';

vi.stubGlobal('browser', { permissions: { contains: async () => true } });

/** Stocks up with 30 seconds to spare, where eight tokens would take `secondsNeeded`. */
async function stockUp(secondsNeeded) {
  const gate = await startGate();
  onTestFinished(gate.close);
  const run = vi.fn((order) => order.run({}));
  if (secondsNeeded > 30) run.mockRejectedValueOnce(new Stop('too-expensive', secondsNeeded));
  const scheduler = { isIdle: true, run, secondsToStock: () => 30 };
  const site = new Site(
    new URL(gate.origin).host,
    {},
    { scheduler, lookups: { directories: [] }, via: () => '', save: async () => {} },
  );
  await site.stocking.fill(gate.origin);
  return { site, gate };
}

test.each([
  [10, [4, 4]],
  [40, [4]],
  [80, [1, 1]],
  [400, []],
])('where a full wallet takes %i seconds, it buys batches of %j', async (seconds, batches) => {
  const { site, gate } = await stockUp(seconds);
  expect(gate.batches).toEqual(batches);
  expect(site.record.trouble?.last.code).toBe(batches.length > 0 ? undefined : 'too-expensive');
  expect(site.isStopped).toBe(false);

  await site.stocking.fill(gate.origin);
  expect(gate.batches).toEqual(batches);
});

test('tokens under a key that the site does not name are bought once, and never past 32', async () => {
  const { site, gate } = await stockUp(10);
  site.record.keys = [];
  const stockAfter = async (milliseconds) => {
    site.record.noStockingUntil -= milliseconds;
    await site.stocking.fill(gate.origin);
    return gate.batches.length * 4;
  };
  expect([await stockAfter(60_000), await stockAfter(60_000)]).toEqual([16, 16]);
  for (const held of [24, 32, 32]) expect(await stockAfter(3_600_000)).toBe(held);
});
