/** What the demo's build has in place of the modules that take longest, so that every import resolves. */

import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** @typedef {import('./wasm.js').StandIn} StandIn */

const EMPTY_MODULE = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0);

const REFUSAL = `export default async function init() {
  throw new Error('only the demo is built, and this needs more: run "npm run build" in the clone');
}
`;

/** @param {string} text */
const versionOf = (text) => createHash('sha256').update(text).digest('hex');

/** @type {StandIn} */
const leftOut = {
  compiles: false,
  version: versionOf(REFUSAL),
  finish(folder, name) {
    writeFileSync(join(folder, `${name}_bg.wasm`), EMPTY_MODULE);
    writeFileSync(join(folder, `${name}.js`), REFUSAL);
  },
};

/**
 * Threads need Rust's standard library to be built again, and a small table does well without.
 * @type {StandIn}
 */
const onOneThread = { compiles: true, version: 'one thread', finish() {} };

export const STAND_INS = { attest: leftOut, hornet: leftOut, shares: leftOut, table: onOneThread };
