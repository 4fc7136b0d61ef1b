/**
 * A directory's records on disk. Keys are blinded keys in hexadecimal. Four tables:
 *
 *     meta         "version" -> 1
 *     entries      key -> an `Entry`, as JSON
 *     descriptors  key -> the descriptor, packed
 *     commitments  key -> the signed list
 */

import type { Database, RootDatabase } from 'lmdb';
import type { DirectoryRecord } from '../../sdk-ts/wire/directory.js';
import { committed, openLmdb, refuseDamaged } from '../common/lmdb-file.js';
import type { Entry } from './entry.js';

/** A part that is left out stays as it is, for as long as the entry names a time for it. */
export interface Change extends Partial<DirectoryRecord> {
  key: string;
  entry: Entry | undefined;
}

const FORMAT_VERSION = 1;
/** Addresses only, and room for the largest directory. A map that is outgrown stays resident. */
const MAP_BYTES = 2 ** 30;

export class RecordStore {
  readonly #root: RootDatabase;
  readonly #entries: Database<Entry, string>;
  readonly #descriptors: Database<Uint8Array, string>;
  readonly #commitments: Database<Uint8Array, string>;

  /** Makes the store if it is missing, and refuses one that is damaged. */
  static async open(path: string): Promise<RecordStore> {
    await refuseDamaged(path, FORMAT_VERSION, 'Delete it to start with an empty directory');
    return new RecordStore(path);
  }

  private constructor(path: string) {
    this.#root = openLmdb(path, FORMAT_VERSION, { mapSize: MAP_BYTES });
    this.#entries = this.#root.openDB({ name: 'entries', encoding: 'json' });
    this.#descriptors = this.#root.openDB({ name: 'descriptors', encoding: 'binary' });
    this.#commitments = this.#root.openDB({ name: 'commitments', encoding: 'binary' });
  }

  entries(): Map<string, Entry> {
    return new Map(this.#entries.getRange().map(({ key, value }) => [key, value] as const));
  }

  record(key: string): DirectoryRecord {
    return {
      descriptor: this.#descriptors.get(key) ?? new Uint8Array(),
      commitments: this.#commitments.get(key) ?? new Uint8Array(),
    };
  }

  /** Atomic, and on disk before it resolves. */
  async write(changes: Change[]): Promise<void> {
    const applyAll = (): void => {
      for (const change of changes) this.#apply(change);
    };
    await committed(this.#root.childTransaction(applyAll));
  }

  close(): Promise<void> {
    return this.#root.close();
  }

  #apply({ key, entry, descriptor, commitments }: Change): void {
    if (entry) this.#entries.putSync(key, entry);
    else this.#entries.removeSync(key);
    if (entry?.descriptorUntil === undefined) this.#descriptors.removeSync(key);
    else if (descriptor) this.#descriptors.putSync(key, descriptor);
    if (entry?.commitmentsUntil === undefined) this.#commitments.removeSync(key);
    else if (commitments) this.#commitments.putSync(key, commitments);
  }
}
