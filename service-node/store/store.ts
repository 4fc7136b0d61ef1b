/** Records that share an expiry and a cap: the spent tokens of one key, or a minute's work. */
export interface Ledger {
  /** At most 32 bytes. */
  name: Uint8Array;
  /** Unix seconds. The records may be forgotten from then on. */
  expires: number;
  /** The most ids. With 0, only those that it holds already are counted. */
  capacity: number;
  /**
   * Once forgotten, it takes no more records even if the clock is set back, and nor does any such
   * ledger that expires earlier. For records that must never count twice.
   */
  staysExpired: boolean;
}

/** `repeated` is `recorded` for a second or later use. */
export type Outcome = 'recorded' | 'repeated' | 'limit-reached' | 'ledger-full' | 'ledger-expired';

/** What the gate must not forget, even if it is killed. */
export interface Store {
  /**
   * Counts one use of `id` (32 bytes) unless it has had `limit` uses. Atomic, and on disk before
   * it resolves to `'recorded'`. Rejects if it cannot write.
   */
  record(ledger: Ledger, id: Uint8Array, limit: number): Promise<Outcome>;
  /** A small named value that never expires, such as a key's generation. */
  read(name: string): Promise<string | undefined>;
  /** Sets the value only if it is `expected`, and says whether it did. Atomic and durable. */
  swap(name: string, expected: string | undefined, next: string): Promise<boolean>;
  /** Drops the ledgers that have expired by `now`. */
  prune(now: number): Promise<void>;
  close(): Promise<void>;
}
