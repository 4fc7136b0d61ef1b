import { readFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { createNodeTransport } from './node-transport.js';
import type { Platform } from './platform.js';

export const platform: Platform = {
  readAsset: (url) => readFile(url),

  startWorker(job, events) {
    // The parent's flags, such as --input-type, can be errors in a worker.
    const options = { workerData: job, execArgv: [] };
    const worker = new Worker(new URL('./node-worker.js', import.meta.url), options);
    worker.on('message', events.onReport).on('error', events.onError);
    return () => void worker.terminate();
  },

  cores: availableParallelism,

  createTransport: createNodeTransport,
};
