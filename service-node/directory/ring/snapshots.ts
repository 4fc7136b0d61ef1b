/** Frozen states of a database, by digest. Two members with the same digest give answers that fit. */

import { messageOf } from '../../../sdk-ts/errors.js';
import type { Shares } from '../../../sdk-ts/lookup/ring/decode.js';
import { withFreed } from '../../../sdk-ts/onion/module.js';
import { concat, uint16, uint32, withLength } from '../../../sdk-ts/wire/bytes.js';
import { encodeRecord } from '../../../sdk-ts/wire/directory.js';
import type { EnclaveProgram } from '../enclave/program.js';
import { DirectoryRefusal } from '../refusal.js';
import { digestOf } from './messages.js';
import { nameOf, type Part, type Parts } from './part.js';

interface Row {
  number: number;
  length: number;
  /** How many snapshots have it. */
  users: number;
}

interface Snapshot {
  /** Of the index, which starts with `seed`. */
  digest: string;
  /** The hash of its parts' hashes. */
  seed: string;
  index: Uint8Array;
  width: number;
  slots: Uint32Array;
  rows: string[];
  parts: Parts;
  keptUntil: number;
}

/** An answer is never empty, even for an empty database. */
const LEAST_WIDTH = 48;

export class Snapshots {
  readonly #shares: Shares;
  readonly #kernel: Kernel;
  readonly #byDigest = new Map<string, Snapshot>();
  /** By the hashes of the two parts in each. */
  readonly #rows = new Map<string, Row>();
  #lastNumber = 0;

  constructor(shares: Shares, kernel: Kernel) {
    this.#shares = shares;
    this.#kernel = kernel;
  }

  /** Serves `parts` up to the given round, and returns their digest. */
  keep(parts: Parts, untilRound: number): string {
    const hashes = [...parts.values()].map(({ hash }) => hash).sort();
    const seed = digestOf(Buffer.from(hashes.join(''), 'hex'));
    const snapshot =
      [...this.#byDigest.values()].find((it) => it.seed === seed) ?? this.#build(parts, seed);
    snapshot.keptUntil = untilRound;
    this.#byDigest.set(snapshot.digest, snapshot);
    return snapshot.digest;
  }

  dropBefore(round: number): void {
    for (const [digest, { keptUntil, rows }] of this.#byDigest) {
      if (keptUntil >= round) continue;
      this.#byDigest.delete(digest);
      for (const name of rows) this.#release(name);
    }
  }

  parts(): Iterable<Part>[] {
    return [...this.#byDigest.values()].map(({ parts }) => parts.values());
  }

  index(digest: string | null): Uint8Array {
    return this.#find(digest).index;
  }

  answer(
    digest: string | null,
    query: Uint8Array,
    flow?: object,
  ): Uint8Array | Promise<Uint8Array> {
    const { slots, width } = this.#find(digest);
    return this.#kernel.answer(slots, width, query, flow);
  }

  #find(digest: string | null): Snapshot {
    const snapshot = this.#byDigest.get(digest ?? '');
    if (snapshot) return snapshot;
    throw new DirectoryRefusal('gone', 'this member has no such snapshot');
  }

  #build(parts: Parts, seed: string): Snapshot {
    const keys = [...new Set([...parts.values()].map(({ key }) => key))].sort();
    const rows = keys.map((key) => this.#hold(key, parts));
    const longest = rows.reduce((most, [, { length }]) => Math.max(most, length), LEAST_WIDTH);
    const keyBytes = Buffer.from(keys.join(''), 'hex');
    const numbers = Uint32Array.from(rows, ([, { number }]) => number);
    const built = this.#shares.Index.build(Buffer.from(seed, 'hex'), longest, keyBytes);
    return withFreed(built, (index) => ({
      digest: digestOf(index.bytes()),
      seed,
      index: index.bytes(),
      width: index.width(),
      slots: index.arrange(keyBytes, numbers),
      rows: rows.map(([name]) => name),
      parts,
      keptUntil: 0,
    }));
  }

  /** A row is the key, the record's length and the record. */
  #hold(key: string, parts: Parts): [name: string, row: Row] {
    const descriptor = parts.get(nameOf(key, 'descriptor'));
    const commitments = parts.get(nameOf(key, 'commitments'));
    const name = `${descriptor?.hash} ${commitments?.hash}`;
    let row = this.#rows.get(name);
    if (row === undefined) {
      const none = new Uint8Array();
      const record = encodeRecord({
        descriptor: descriptor?.bytes ?? none,
        commitments: commitments?.bytes ?? none,
      });
      const bytes = concat([Buffer.from(key, 'hex'), withLength(record)]);
      row = { number: ++this.#lastNumber, length: bytes.length, users: 0 };
      this.#rows.set(name, row);
      this.#kernel.hold(row.number, bytes);
    }
    row.users++;
    return [name, row];
  }

  #release(name: string): void {
    const row = this.#rows.get(name);
    if (row === undefined || --row.users > 0) return;
    this.#rows.delete(name);
    this.#kernel.release(row.number);
  }
}

/** Holds the rows and computes answers over them: in this process, or in an enclave. */
export interface Kernel {
  hold(number: number, row: Uint8Array): void;
  release(number: number): void;
  answer(
    slots: Uint32Array,
    width: number,
    query: Uint8Array,
    flow?: object,
  ): Uint8Array | Promise<Uint8Array>;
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
    hold: (number, row) => void program.callInTurn('hold', uint32(number), row).catch(ignore),
    release: (number) => void program.callInTurn('release', uint32(number)).catch(ignore),
    answer(slots, width, query, flow) {
      const numbers = Buffer.alloc(4 * slots.length);
      for (const [at, number] of slots.entries()) numbers.writeUInt32BE(number, 4 * at);
      return program.request('share', [uint16(width), uint32(slots.length), numbers, query], flow);
    },
  };
}
