/** The thread that holds the PIR table. Each task gets one reply, and any error ends it. */

import { randomBytes } from 'node:crypto';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { compileAsset } from '../../../sdk-ts/common/webassembly.js';
import { SEGMENTS } from '../../../sdk-ts/wire/directory.js';
import init, { awaitHelpers, Table } from '../../../wasm-core/pkg/table/table.js';

export type Task =
  /** Keys in hexadecimal. No value is a removal. */
  | { kind: 'write'; changes: [key: string, value: Uint8Array | undefined][] }
  /** The reply is the layout. */
  | { kind: 'publish' }
  /** The reply has a response for each query, which is empty if the table refuses it. */
  | { kind: 'answer'; queries: Uint8Array[] };

const url = new URL('../../../wasm-core/pkg/table/table_bg.wasm', import.meta.url);
const module = await compileAsset(url);
const { memory } = await init({ module_or_path: module });
const helpers: MessagePort[] = workerData;
for (const helper of helpers) helper.postMessage({ module, memory });
awaitHelpers(helpers.length);
const table = new Table(SEGMENTS, randomBytes(32));

parentPort?.on('message', (task: Task) => parentPort?.postMessage(perform(task)));

function perform(task: Task): Uint8Array[] {
  switch (task.kind) {
    case 'write':
      for (const [key, value] of task.changes) table.stage(Buffer.from(key, 'hex'), value);
      table.write();
      return [];
    case 'publish':
      table.publish();
      return [table.layout()];
    case 'answer':
      return table.answer(task.queries);
  }
}
