/** What a refusal sends to a browser. `entry/` measures all that a newcomer goes on to load. */

import { once } from 'node:events';
import { get } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { startGuardedSite } from '../e2e/support/guarded-site.js';
import { ONION } from '../e2e/support/servers.js';
import type { Result } from './measure.js';

const LIMIT_KB = 4;

export async function* pageSize(): AsyncGenerator<Result> {
  const { port, close } = await startGuardedSite({ mode: 'siege' });
  try {
    const plain = await challengePageBytes(port, 'identity');
    const target = { text: `under ${LIMIT_KB} KB`, met: plain < LIMIT_KB * 1000 };
    yield { ...size('Challenge page alone, uncompressed', plain), target };
    yield size('Challenge page alone, gzipped', await challengePageBytes(port, 'gzip'));
  } finally {
    await close();
  }
}

async function challengePageBytes(port: number, encoding: string): Promise<number> {
  const headers = { host: ONION, accept: 'text/html', 'accept-encoding': encoding };
  const [response] = await once(
    get({ host: '127.0.0.1', port, headers, agent: false }),
    'response',
  );
  if (response.statusCode < 400 || !response.headers['content-type']?.startsWith('text/html')) {
    throw new Error('the gate did not send the challenge page');
  }
  return (await buffer(response)).length;
}

function size(name: string, bytes: number): Result {
  return { name, ours: `${(bytes / 1000).toFixed(1)} KB`, peer: '', outcome: '' };
}
