/**
 * What the host keeps for an enclave. Two tables:
 *
 *     meta   "version" -> 1
 *     slots  number -> a sealed record, of one length whatever it holds
 */

import type { Database, RootDatabase } from 'lmdb';
import { committed, openLmdb, refuseDamaged } from '../../common/lmdb-file.js';

const FORMAT_VERSION = 1;

export class SealedStore {
  readonly #root: RootDatabase;
  readonly #slots: Database<Uint8Array, number>;

  /** Makes the store if it is missing, and refuses one that is damaged. */
  static async open(path: string): Promise<SealedStore> {
    await refuseDamaged(path, FORMAT_VERSION, 'Delete it to start with an empty directory');
    return new SealedStore(path);
  }

  private constructor(path: string) {
    this.#root = openLmdb(path, FORMAT_VERSION);
    this.#slots = this.#root.openDB({ name: 'slots', encoding: 'binary' });
  }

  numbers(): number[] {
    return [...this.#slots.getKeys()];
  }

  read(slot: number): Uint8Array {
    return this.#slots.get(slot) ?? new Uint8Array();
  }

  /** On disk before it resolves. */
  async write(slot: number, sealed: Uint8Array): Promise<void> {
    await committed(this.#slots.put(slot, sealed));
  }

  async remove(slots: number[]): Promise<void> {
    await Promise.all(slots.map((slot) => committed(this.#slots.remove(slot))));
  }

  close(): Promise<void> {
    return this.#root.close();
  }
}
