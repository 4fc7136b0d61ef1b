/** A further thread for the PIR table. It is sent the table's module and memory, and never returns. */

import { once } from 'node:events';
import { workerData } from 'node:worker_threads';
import { help, initSync } from '../../../wasm-core/pkg/table/table.js';

const [{ module, memory }] = await once(workerData[0], 'message');
initSync({ module, memory });
help();
