/** The small mechanisms that the servers share. */

import { expect, test } from 'vitest';
import { findRoute } from '#service/common/http/request.js';
import { Cleanup } from '#service/common/lifecycle.js';
import { TokenBucket } from '#service/common/token-bucket.js';

test('a token bucket refills at its rate, up to its burst', () => {
  const bucket = new TokenBucket({ perSecond: 2, burst: 3 }, 0);
  const takenAt = (now) => Array.from({ length: 9 }, () => bucket.take(now)).filter(Boolean).length;
  expect([0, 499, 1000, 60_000].map(takenAt)).toEqual([3, 0, 2, 3]);
});

test('a route is found by its exact path and its method, and GET serves HEAD', () => {
  const routes = new Map([['/a', { GET: 'read', PUT: 'write' }]]);
  const find = (method, url) => findRoute(routes, { method, url });
  expect([find('HEAD', '/a?b').handler, find('PUT', '/a').handler]).toEqual(['read', 'write']);
  expect(find('POST', '/a')).toEqual({ handler: undefined, methods: ['GET', 'PUT'] });
  for (const url of ['/a/', '/A', '/%61', '//a']) expect(find('GET', url).methods).toEqual([]);
});

test('a clean-up takes its steps in reverse, once each, even after one that fails', async () => {
  const [cleanup, taken] = [new Cleanup(), []];
  cleanup.use({ close: () => taken.push('first') });
  cleanup.defer(() => Promise.reject(new Error('stuck')));
  cleanup.defer(async () => taken.push('last'));
  await expect(cleanup.run()).rejects.toThrow('stuck');
  await expect(cleanup.run()).rejects.toThrow('stuck');
  expect(taken).toEqual(['last', 'first']);
});
