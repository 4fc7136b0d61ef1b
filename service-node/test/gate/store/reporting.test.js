import { expect, onTestFinished, test, vi } from 'vitest';
import { throttled } from '#service/common/log.js';
import { reportingFailures } from '#service/gate/store/open.js';

function holdTime() {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => vi.useRealTimers());
}

test('a store that has failed is left alone for a second', async () => {
  holdTime();
  const record = vi.fn().mockRejectedValueOnce(new Error('disk full'));
  record.mockResolvedValue('recorded');
  const log = [];
  const store = reportingFailures({ record }, (line) => log.push(line));

  await expect(store.record()).rejects.toThrow('disk full');
  vi.advanceTimersByTime(999);
  await expect(store.record()).rejects.toThrow('a moment ago');
  vi.advanceTimersByTime(1);
  expect(await store.record()).toBe('recorded');
  expect(log).toEqual(['the store cannot write, so tokens are refused: disk full']);
});

test('the log says each thing once a minute', () => {
  holdTime();
  const lines = [];
  const log = throttled((line) => lines.push(line));
  for (const line of ['a', 'b', 'a']) log(line);
  vi.advanceTimersByTime(59_999);
  log('a');
  expect(lines).toEqual(['a', 'b']);
  vi.advanceTimersByTime(1);
  log('a');
  expect(lines).toEqual(['a', 'b', 'a']);
});
