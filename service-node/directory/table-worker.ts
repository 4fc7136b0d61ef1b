/** The thread that holds the PIR table. Each task gets one reply, and any other error ends it. */

import { randomBytes } from 'node:crypto';
import { parentPort } from 'node:worker_threads';
import { compileAsset } from '../../sdk-ts/webassembly.js';
import { SEGMENTS } from '../../sdk-ts/wire/directory.js';
import init, { Table } from '../../wasm-core/pkg/table/table.js';

export type Task =
  /** Keys in hexadecimal. No value is a removal. */
  | { kind: 'write'; changes: [key: string, value: Uint8Array | undefined][] }
  /** The reply is the layout. */
  | { kind: 'publish' }
  /** The reply is the response, or empty if the table refuses the query. */
  | { kind: 'answer'; query: Uint8Array };

const url = new URL('../../wasm-core/pkg/table/table_bg.wasm', import.meta.url);
await init({ module_or_path: await compileAsset(url) });
const table = new Table(SEGMENTS, randomBytes(32));

parentPort?.on('message', (task: Task) => parentPort?.postMessage(perform(task)));

function perform(task: Task): Uint8Array {
  switch (task.kind) {
    case 'write':
      for (const [key, value] of task.changes) table.stage(Buffer.from(key, 'hex'), value);
      table.write();
      return new Uint8Array();
    case 'publish':
      table.publish();
      return table.layout();
    case 'answer':
      try {
        return table.answer(task.query);
      } catch (error) {
        // After a trap the table's state is unknown.
        if (error instanceof WebAssembly.RuntimeError) throw error;
        return new Uint8Array();
      }
  }
}
