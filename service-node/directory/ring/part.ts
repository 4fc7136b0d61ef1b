/** A descriptor or a list of key commitments whose signature holds. Members exchange nothing else. */

import { hex } from '@scure/base';
import { type Onion, withFreed } from '../../../sdk-ts/onion/module.js';
import { MAX_PACKED_BYTES, PART_KINDS, type PartKind } from '../../../sdk-ts/wire/directory.js';
import { sha256 } from '../../common/hash.js';

export interface Part {
  /** Of its kind and its bytes, in hexadecimal. */
  hash: string;
  /** The blinded key, in hexadecimal. */
  key: string;
  kind: PartKind;
  /** A snapshot has at most one part of each name. */
  name: string;
  /** Of two parts with one name, the higher is the later. */
  rank: bigint;
  expires: number;
  bytes: Uint8Array;
}

/** By name. */
export type Parts = ReadonlyMap<string, Part>;

/** What a member says of one database. */
export interface Claim {
  proposal: Parts;
  /** The names that were uploaded to that member, and that it has not merely heard of. */
  stored: ReadonlySet<string>;
}

/** Throws unless it is signed. Expiry is not judged here, since members' clocks differ. */
export function readPart(onion: Onion, kind: PartKind, bytes: Uint8Array): Part {
  if (bytes.length > MAX_PACKED_BYTES) throw new Error('the descriptor is too large');
  const signed =
    kind === 'descriptor' ? onion.Descriptor.fromPacked(bytes, 0) : new onion.Commitments(bytes, 0);
  return withFreed(signed, () => {
    const key = hex.encode(signed.blindedKey());
    const hash = sha256(Uint8Array.of(PART_KINDS.indexOf(kind)), bytes).toString('hex');
    const rank = 'revision' in signed ? signed.revision() : BigInt(bytes.length);
    return { hash, key, kind, name: nameOf(key, kind), rank, expires: signed.expires(), bytes };
  });
}

export function nameOf(key: string, kind: PartKind): string {
  return `${key} ${kind}`;
}

/** Every part that a member has in memory, once. */
export class Pool {
  #parts = new Map<string, Part>();

  get(hash: string): Part | undefined {
    return this.#parts.get(hash);
  }

  /** Returns the copy to use. */
  add(part: Part): Part {
    const known = this.#parts.get(part.hash) ?? part;
    this.#parts.set(part.hash, known);
    return known;
  }

  keepOnly(groups: Iterable<Part>[]): void {
    this.#parts = new Map();
    for (const parts of groups) for (const part of parts) this.add(part);
  }
}
