/** Where a member multiplies its rows by a query: in this process, or where it cannot read the query. */

import { messageOf } from '../../../sdk-ts/errors.js';
import type { Shares } from '../../../sdk-ts/lookup/ring/decode.js';
import { uint16, uint32 } from '../../../sdk-ts/wire/bytes.js';
import type { EnclaveProgram } from '../enclave/program.js';
import { DirectoryRefusal } from '../refusal.js';

export interface Kernel {
  hold(number: number, row: Uint8Array): void;
  release(number: number): void;
  answer(slots: Uint32Array, width: number, query: Uint8Array): Uint8Array | Promise<Uint8Array>;
}

/** An answer takes milliseconds, so it needs no thread and no queue. */
export function ownKernel(shares: Shares): Kernel {
  const table = new shares.Table();
  return {
    hold: (number, row) => table.hold(number, row),
    release: (number) => table.release(number),
    answer(slots, width, query) {
      try {
        return table.answer(slots, width, query);
      } catch (error) {
        throw new DirectoryRefusal('query-length', messageOf(error));
      }
    },
  };
}

export function enclaveKernel(program: EnclaveProgram): Kernel {
  // These fail only if the enclave has stopped, and that stops the directory.
  const ignore = (): void => {};
  return {
    hold: (number, row) => void program.call('hold', uint32(number), row).catch(ignore),
    release: (number) => void program.call('release', uint32(number)).catch(ignore),
    answer(slots, width, query) {
      const numbers = Buffer.alloc(4 * slots.length);
      for (const [at, number] of slots.entries()) numbers.writeUInt32BE(number, 4 * at);
      return program.request('share', uint16(width), uint32(slots.length), numbers, query);
    },
  };
}
