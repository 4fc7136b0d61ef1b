import type { Clock } from '../../common/clock.js';
import type { GateState } from './gate-state.js';

/** Records that share an expiry and a cap: the spent tokens of one key, or a minute's work. */
export interface Ledger {
  /** At most 32 bytes. */
  name: Uint8Array;
  /** Unix seconds. The records may be forgotten from then on. */
  expires: number;
  /** The most ids. With 0, only those that it holds already are counted. */
  capacity: number;
  /**
   * For records that must never count twice. Once it is forgotten, neither it nor any such ledger
   * that expires earlier takes more records, until the store is reopened.
   */
  staysExpired: boolean;
}

/**
 * `repeated` is `recorded` for a second or later use. `unverified` means that the store has lost
 * records or been reopened since this gate last inspected it.
 */
export type Outcome =
  'recorded' | 'repeated' | 'limit-reached' | 'ledger-full' | 'ledger-expired' | 'unverified';

/** The latest time that a store can hold. */
export const ALL_TIME = 2 ** 48 - 1;

export interface Inspection {
  values: Record<string, string>;
  /** Ledgers that stay expired, and expire by then, are forgotten. `ALL_TIME` after a loss. */
  forgottenUntil: number;
  /** When a store that had no era was given one. */
  upgradedAt: number | undefined;
}

/** What a gate knows of the time before it opened its store. */
export interface History {
  state: GateState;
  /** Tokens may then have been spent, so a new store stands for a lost one. */
  isSecretOld: boolean;
  clock: Clock;
}

/**
 * What the gate must not forget, even if it is killed.
 *
 * A store counts each gate's records in ledgers that stay expired, and the gate keeps that count too.
 * A store whose count or era is behind the gate's has lost records, and begins a new era.
 */
export interface Store {
  /**
   * Counts `uses` of `id` (32 bytes), or none if that would make more than `limit`. Atomic, and on
   * disk before it resolves to `'recorded'`. Rejects if it cannot write.
   */
  record(ledger: Ledger, id: Uint8Array, limit: number, uses?: number): Promise<Outcome>;
  /** Resolves to the uses of `id`, after raising them to `atLeast` if the ledger has room. */
  tally(ledger: Ledger, id: Uint8Array, atLeast?: number): Promise<number>;
  /** A small named value that never expires, such as the key rotations. */
  read(name: string): Promise<string | undefined>;
  /** Looks for a loss, and reads every value in the same step. Lasting records need one first. */
  inspect(): Promise<Inspection>;
  /**
   * Sets a value only if it is `expected`, and says whether it did. Atomic and durable. With
   * `forgottenUntil`, which must still hold too, it reopens the store for the keys that `next` brings.
   */
  swap(
    name: string,
    expected: string | undefined,
    next: string,
    forgottenUntil?: number,
  ): Promise<boolean>;
  /** Drops the ledgers that have expired by `now`. */
  prune(now: number): Promise<void>;
  close(): Promise<void>;
}

const LEDGER_SECONDS = 60;

/** For records that matter only until `expires`, and that a wrong clock may forget without harm. */
export function briefLedger(name: string, expires: number, capacity: number): Ledger {
  const minute = Math.ceil(expires / LEDGER_SECONDS) * LEDGER_SECONDS;
  return { name: Buffer.from(name), expires: minute, capacity, staysExpired: false };
}
