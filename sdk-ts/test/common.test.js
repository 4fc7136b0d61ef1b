/** The small mechanisms that every program shares. */

import { getEventListeners } from 'node:events';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resolvesWithin, sleep } from '#sdk/common/async.js';
import { Backoff } from '#sdk/common/backoff.js';
import { readCapped } from '#sdk/common/read-capped.js';
import { asciiExcerpt, escapeControls, escapeNonAscii, isoTime } from '#sdk/common/text.js';

test('a backoff grows to its limit, and starts again after a reset', () => {
  const backoff = new Backoff({ firstMs: 10, maxMs: 100, factor: 3 });
  expect(Array.from({ length: 2000 }, () => backoff.next()).slice(0, 4)).toEqual([10, 30, 90, 100]);
  expect(backoff.next()).toBe(100);
  backoff.reset();
  expect(backoff.next()).toBe(10);
});

test('a capped read gives the stream, or one byte over the cap, within the memory it reserved', async () => {
  const streams = fc.array(fc.uint8Array({ maxLength: 20 }));
  const property = fc.asyncProperty(streams, fc.nat(100), async (chunks, cap) => {
    let reserved = 0;
    const stream = (async function* () {
      yield* chunks;
    })();
    const read = await readCapped(stream, cap, (bytes) => {
      reserved += bytes;
    });
    expect(Buffer.from(read)).toEqual(Buffer.concat(chunks).subarray(0, cap + 1));
    expect(read.buffer.byteLength).toBe(reserved);
    expect(reserved).toBeLessThanOrEqual(cap + 1);
  });
  await fc.assert(property, { seed: 1 });
});

test('a capped read ends a stream that has no end', async () => {
  let hasEnded = false;
  async function* endless() {
    try {
      for (;;) yield new Uint8Array(7);
    } finally {
      hasEnded = true;
    }
  }
  expect([(await readCapped(endless(), 50)).length, hasEnded]).toEqual([51, true]);
});

test('a sleep ends at an abort, and leaves no listener on a signal that lives on', async () => {
  const stop = new AbortController();
  await sleep(1, stop.signal);
  await expect.poll(() => getEventListeners(stop.signal, 'abort')).toEqual([]);
  const sleeping = sleep(1e9, stop.signal);
  expect(await resolvesWithin(sleeping, 1)).toBe(false);
  stop.abort();
  expect(await resolvesWithin(sleeping, 1e9)).toBe(true);
});

test("a stranger's text cannot steer a terminal or begin a line", () => {
  const text = 'caf\u00e9\x1b[2J\n\u202e';
  expect(asciiExcerpt(text, 5)).toBe('caf[2');
  expect(escapeControls(text)).toBe('caf\u00e9\\u001b[2J\\u000a\\u202e');
  expect(escapeNonAscii(text)).toBe('caf\\u00e9\\u001b[2J\\u000a\\u202e');
  expect([isoTime(60), isoTime(2 ** 48)]).toEqual(['1970-01-01T00:01:00Z', String(2 ** 48)]);
});
