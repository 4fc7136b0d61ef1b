import { expect, test } from 'vitest';
import { Lookups } from '#service/proxy/lookups.js';
import { OnionRouter } from '#service/proxy/router.js';

const ONION = `${'a'.repeat(56)}.onion`;

/** With the fallback on. `told` is what tor was given or asked to fetch, and `answer` gives the descriptors. */
function fixtures(answer) {
  const it = { seconds: 0, told: [] };
  const tor = {
    async checkSettings() {},
    async openSocks() {},
    handOver: async (_, texts) => texts.length > 0 && it.told.push(...texts),
    askHsDir: async () => it.told.push('ask an HSDir'),
  };
  const lookups = new Lookups({
    lookUp: async () => ({ descriptors: await answer() }),
    refreshSeconds: 100,
    stopwatch: () => 1000 * it.seconds,
    onAnswer: (address, { descriptors }) => it.router.refresh(address, descriptors),
  });
  const parts = { lookups, directoryHosts: new Set(), hsdirFallback: true, isAddress: () => true };
  it.router = new OnionRouter({ ...parts, tor: async () => tor });
  return it;
}

test.each([
  ['still waits', ['old', 'old', 'new']],
  ['has got through', ['old', 'old']],
])(
  'a refreshed descriptor reaches tor only for a connection that needs it: one that %s',
  async (state, expected) => {
    let arrive;
    const answers = [
      ['old'],
      new Promise((resolve) => {
        arrive = resolve;
      }),
    ];
    const it = fixtures(() => answers.shift());
    (await it.router.route(ONION)).settle('connected');
    it.seconds = 150;
    const { settle } = await it.router.route(ONION);
    if (state === 'has got through') settle('connected');
    arrive(['new']);
    await new Promise(setImmediate);
    expect(it.told).toEqual(expected);
  },
);

test('the fallback is for an absent record, and not for a directory that is down', async () => {
  const [absent, down] = [fixtures(() => []), fixtures(() => Promise.reject(new Error('flooded')))];
  await absent.router.route(ONION);
  await expect(down.router.route(ONION)).rejects.toThrow('cannot look an address up: flooded');
  expect([absent.told, down.told]).toEqual([['ask an HSDir'], []]);
});
