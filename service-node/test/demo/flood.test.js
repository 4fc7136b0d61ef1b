import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { greet, startSite } from '../support/site.js';

const WORKER = createRequire(import.meta.url).resolve('#service/demo/flood-worker.js');

test.each([
  ['its payment', () => true],
  ['its page', ({ method }) => method === 'GET'],
])('a holder who is kept waiting for %s counts as not served', async (_, isStalled) => {
  const { port } = await startSite((request, response) => {
    if (!isStalled(request)) greet(request, response);
  });
  const plan = { wallets: [['a'], ['b']], floodRate: 0, floodFrom: 0, floodUntil: 0 };
  const workerData = { ...plan, port, seconds: 0.2, patience: 0.4 };
  const worker = new Worker(WORKER, { workerData, execArgv: [] });
  onTestFinished(() => worker.terminate());
  const tallies = [];
  worker.on('message', (tally) => tallies.push(tally));
  await once(worker, 'exit');
  expect(tallies.at(-1)).toMatchObject({ served: 0, failed: 2, stalled: 2 });
});
