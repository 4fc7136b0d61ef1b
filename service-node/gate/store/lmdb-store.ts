/**
 * The store for one host. Four tables:
 *
 *     meta     "version" -> 1, "pruned-until" -> the latest forgotten expiry that stays expired,
 *              "era", "upgraded-at", and "records:ID" -> the count for each gate
 *     ledgers  expiry (6 bytes, big-endian), stays expired (1 byte), name -> number of records
 *     uses     the ledger's key, id -> number of uses
 *     values   name -> text
 */

import type { Database, RootDatabase } from 'lmdb';
import { committed, openLmdb } from '../../common/lmdb-file.js';
import {
  ALL_TIME,
  type History,
  type Inspection,
  type Ledger,
  type Outcome,
  type Store,
} from './store.js';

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
  readonly #history: History;
  readonly #countName: string;

  constructor(path: string, history: History) {
    const { state, isSecretOld, clock } = history;
    const isLost = isSecretOld || state.contents.era > 0;
    const era = Math.max(state.contents.era, clock()) + 1;
    this.#history = history;
    this.#countName = `records:${state.contents.id}`;
    const initial = { era, 'pruned-until': isLost ? ALL_TIME : 0 };
    this.#root = openLmdb(path, FORMAT_VERSION, { initial });
    this.#meta = this.#root.openDB({ name: 'meta' });
    this.#ledgers = this.#root.openDB({ name: 'ledgers', keyEncoding: 'binary' });
    this.#uses = this.#root.openDB({ name: 'uses', keyEncoding: 'binary' });
    this.#values = this.#root.openDB({ name: 'values' });
  }

  async record(ledger: Ledger, id: Uint8Array, limit: number, uses = 1): Promise<Outcome> {
    const { state } = this.#history;
    const key = keyOf(ledger, id);
    let position: [number, number] | undefined;
    const outcome = await this.#transact((): Outcome => {
      if (ledger.staysExpired) {
        if (this.#number('era') !== state.contents.era || this.#isBehind()) return 'unverified';
        // If the clock is set back, forgotten tokens must not come alive again.
        if (ledger.expires <= this.#number('pruned-until')) return 'ledger-expired';
      }
      const before = this.#uses.get(key) ?? 0;
      if (before + uses > limit) return 'limit-reached';
      if (before === 0 && !this.#makeRoom(ledger)) return 'ledger-full';
      this.#uses.putSync(key, before + uses);
      if (ledger.staysExpired) {
        this.#meta.putSync(this.#countName, this.#number(this.#countName) + 1);
        position = this.#position();
      }
      return before === 0 ? 'recorded' : 'repeated';
    });
    if (position) state.advance(...position);
    return outcome;
  }

  async tally(ledger: Ledger, id: Uint8Array, atLeast = 0): Promise<number> {
    const key = keyOf(ledger, id);
    // Another process may have written since this one's snapshot was taken.
    this.#root.resetReadTxn();
    if (atLeast === 0) return this.#uses.get(key) ?? 0;
    return this.#transact(() => {
      const before = this.#uses.get(key) ?? 0;
      if (before >= atLeast || (before === 0 && !this.#makeRoom(ledger))) return before;
      this.#uses.putSync(key, atLeast);
      return atLeast;
    });
  }

  async read(name: string): Promise<string | undefined> {
    this.#root.resetReadTxn();
    return this.#values.get(name);
  }

  async inspect(): Promise<Inspection> {
    const needsEra = (): boolean => this.#number('era') === 0 || this.#isBehind();
    this.#root.resetReadTxn();
    if (needsEra()) {
      await this.#transact(() => {
        if (!needsEra()) return;
        if (this.#isBehind()) this.#meta.putSync('pruned-until', ALL_TIME);
        else this.#meta.putSync('upgraded-at', this.#history.clock());
        this.#beginEra();
      });
      this.#root.resetReadTxn();
    }
    this.#history.state.advance(...this.#position());
    return {
      values: Object.fromEntries(this.#values.getRange().map(({ key, value }) => [key, value])),
      forgottenUntil: this.#number('pruned-until'),
      upgradedAt: this.#meta.get('upgraded-at'),
    };
  }

  async swap(
    name: string,
    expected: string | undefined,
    next: string,
    forgottenUntil?: number,
  ): Promise<boolean> {
    let position: [number, number] | undefined;
    const isSwapped = await this.#transact(() => {
      if (this.#values.get(name) !== expected) return false;
      if (forgottenUntil !== undefined) {
        if (this.#number('pruned-until') !== forgottenUntil || this.#isBehind()) return false;
        this.#meta.putSync('pruned-until', 0);
        this.#beginEra();
        position = this.#position();
      }
      this.#values.putSync(name, next);
      return true;
    });
    if (position) this.#history.state.advance(...position);
    return isSwapped;
  }

  async prune(now: number): Promise<void> {
    const range = { end: expiryKey(now + 1), limit: PRUNE_STEP };
    for (const table of [this.#ledgers, this.#uses]) {
      while ([...table.getKeys({ ...range, limit: 1 })].length > 0) {
        await this.#transact(() => {
          const keys = Array.from(table.getKeys(range), (key) => Buffer.from(key));
          const latest =
            keys.findLast((key) => key[EXPIRY_BYTES] === 1)?.readUIntBE(0, EXPIRY_BYTES) ?? 0;
          if (latest > this.#number('pruned-until')) this.#meta.putSync('pruned-until', latest);
          for (const key of keys) table.removeSync(key);
        });
      }
    }
  }

  close(): Promise<void> {
    return this.#root.close();
  }

  #number(name: string): number {
    return this.#meta.get(name) ?? 0;
  }

  #position(): [era: number, records: number] {
    return [this.#number('era'), this.#number(this.#countName)];
  }

  #isBehind(): boolean {
    const [[era, records], known] = [this.#position(), this.#history.state.contents];
    return era < known.era || (era === known.era && records < known.records);
  }

  #beginEra(): void {
    const { state, clock } = this.#history;
    this.#meta.putSync('era', Math.max(this.#number('era'), state.contents.era, clock()) + 1);
  }

  /** Counts one more id, if the ledger can hold it. */
  #makeRoom(ledger: Ledger): boolean {
    const key = keyOf(ledger);
    const records = this.#ledgers.get(key) ?? 0;
    if (records < ledger.capacity) this.#ledgers.putSync(key, records + 1);
    return records < ledger.capacity;
  }

  async #transact<Result>(action: () => Result): Promise<Result> {
    return committed(this.#root.transaction(action));
  }
}

function keyOf({ expires, staysExpired, name }: Ledger, ...id: Uint8Array[]): Buffer {
  return Buffer.concat([expiryKey(expires), Uint8Array.of(+staysExpired), name, ...id]);
}

function expiryKey(expires: number): Buffer {
  const key = Buffer.alloc(EXPIRY_BYTES);
  key.writeUIntBE(expires, 0, EXPIRY_BYTES);
  return key;
}
