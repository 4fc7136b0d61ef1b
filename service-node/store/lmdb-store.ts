/**
 * The store for one host. Four tables:
 *
 *     meta     "version" -> 1, "pruned-until" -> the latest forgotten expiry that stays expired
 *     ledgers  expiry (6 bytes, big-endian), stays expired (1 byte), name -> number of records
 *     uses     the ledger's key, id -> number of uses
 *     values   name -> text
 */

import type { Database, RootDatabase } from 'lmdb';
import { committed, openLmdb } from './lmdb-file.js';
import type { Ledger, Outcome, Store } from './store.js';

export const FORMAT_VERSION = 1;
const EXPIRY_BYTES = 6;
/** Pruning runs on the event loop, so it goes in small steps. */
const PRUNE_STEP = 500;

export class LmdbStore implements Store {
  readonly #root: RootDatabase;
  readonly #meta: Database<number, string>;
  readonly #ledgers: Database<number, Buffer>;
  readonly #uses: Database<number, Buffer>;
  readonly #values: Database<string, string>;

  constructor(path: string) {
    this.#root = openLmdb(path, FORMAT_VERSION);
    this.#meta = this.#root.openDB({ name: 'meta' });
    this.#ledgers = this.#root.openDB({ name: 'ledgers', keyEncoding: 'binary' });
    this.#uses = this.#root.openDB({ name: 'uses', keyEncoding: 'binary' });
    this.#values = this.#root.openDB({ name: 'values' });
  }

  record(ledger: Ledger, id: Uint8Array, limit: number): Promise<Outcome> {
    const { expires, staysExpired, name } = ledger;
    const ledgerKey = Buffer.concat([expiryKey(expires), Uint8Array.of(+staysExpired), name]);
    const key = Buffer.concat([ledgerKey, id]);
    return this.#transact(() => {
      // If the clock is set back, forgotten tokens must not come alive again.
      if (staysExpired && expires <= this.#prunedUntil()) return 'ledger-expired';
      const uses = this.#uses.get(key) ?? 0;
      if (uses >= limit) return 'limit-reached';
      if (uses === 0) {
        const records = this.#ledgers.get(ledgerKey) ?? 0;
        if (records >= ledger.capacity) return 'ledger-full';
        this.#ledgers.putSync(ledgerKey, records + 1);
      }
      this.#uses.putSync(key, uses + 1);
      return uses === 0 ? 'recorded' : 'repeated';
    });
  }

  async read(name: string): Promise<string | undefined> {
    // Another process may have written since this one's snapshot was taken.
    this.#root.resetReadTxn();
    return this.#values.get(name);
  }

  swap(name: string, expected: string | undefined, next: string): Promise<boolean> {
    return this.#transact(() => {
      if (this.#values.get(name) !== expected) return false;
      this.#values.putSync(name, next);
      return true;
    });
  }

  async prune(now: number): Promise<void> {
    const range = { end: expiryKey(now + 1), limit: PRUNE_STEP };
    for (const table of [this.#ledgers, this.#uses]) {
      while ([...table.getKeys({ ...range, limit: 1 })].length > 0) {
        await this.#transact(() => {
          const keys = Array.from(table.getKeys(range), (key) => Buffer.from(key));
          const latest =
            keys.findLast((key) => key[EXPIRY_BYTES] === 1)?.readUIntBE(0, EXPIRY_BYTES) ?? 0;
          if (latest > this.#prunedUntil()) this.#meta.putSync('pruned-until', latest);
          for (const key of keys) table.removeSync(key);
        });
      }
    }
  }

  close(): Promise<void> {
    return this.#root.close();
  }

  #prunedUntil(): number {
    return this.#meta.get('pruned-until') ?? 0;
  }

  async #transact<Result>(action: () => Result): Promise<Result> {
    return committed(this.#root.transaction(action));
  }
}

function expiryKey(expires: number): Buffer {
  const key = Buffer.alloc(EXPIRY_BYTES);
  key.writeUIntBE(expires, 0, EXPIRY_BYTES);
  return key;
}
