/** A further thread for tables in WebAssembly. */

import { workerData } from 'node:worker_threads';
import { runHelper } from './table-module.js';

await runHelper(workerData);
