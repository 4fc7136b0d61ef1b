import { expect, test } from 'vitest';
import { Lookups } from '#service/proxy/lookups.js';

/** `answer` gives the descriptors. Lookups are reused for 100 seconds. */
function fixtures(answer) {
  const it = { seconds: 0, asked: [], failures: [] };
  it.lookups = new Lookups({
    async lookUp(address) {
      it.asked.push(it.seconds);
      return { descriptors: await answer(address, it.asked.length) };
    },
    refreshSeconds: 100,
    stopwatch: () => 1000 * it.seconds,
    onAnswer() {},
    onFailure: (error) => it.failures.push(error.message),
  });
  it.at = async (seconds) => {
    it.seconds = seconds;
    const { descriptors } = await it.lookups.get('a');
    await new Promise(setImmediate);
    return descriptors;
  };
  return it;
}

test('a directory is asked at the same moments whether it has the address or not', async () => {
  for (const descriptors of [[], ['text']]) {
    const { at, asked } = fixtures(() => descriptors);
    for (const seconds of [0, 1, 99, 100, 150, 2000]) await at(seconds);
    expect(asked).toEqual([0, 100, 2000]);
  }
});

test('a recent descriptor serves while it is refreshed, and an old one waits for that', async () => {
  const { at } = fixtures((_, count) => [count]);
  expect([await at(0), await at(100), await at(101), await at(1100)]).toEqual([[1], [1], [2], [3]]);
});

test('when the directories are down, the last answer stands; with none, the failure is told', async () => {
  const down = () => Promise.reject(new Error('down'));
  const { at, failures, lookups } = fixtures((_, count) => (count === 1 ? ['text'] : down()));
  expect([await at(0), await at(5000), failures]).toEqual([['text'], ['text'], ['down']]);
  lookups.clear();
  await expect(at(5001)).rejects.toThrow('down');
});

test('connections share a lookup, four run at once, and only so many wait', async () => {
  const { lookups, asked } = fixtures(() => new Promise(() => {}));
  for (let count = 0; count < 512; count++) void lookups.get(`${count % 256}`);
  await expect(lookups.get('another')).rejects.toThrow('256 lookups are waiting');
  await new Promise(setImmediate);
  expect(asked).toHaveLength(4);
});
