/** What members send each other. */

import { malformed } from '../../../sdk-ts/errors.js';
import { afterLength, concat, split, withLength } from '../../../sdk-ts/wire/bytes.js';
import { MAX_PACKED_BYTES, PART_KINDS, type PartKind } from '../../../sdk-ts/wire/directory.js';
import { DIGEST_BYTES } from '../../../sdk-ts/wire/ring.js';
import { sha256 } from '../../common/hash.js';
import type { Claim, Part } from './part.js';

export interface ClaimEntry {
  hash: string;
  isStored: boolean;
}

/** The largest index has room for this many rows. */
export const MAX_PARTS = 58_000;
export const PARTS_PER_REQUEST = 32;
export const MAX_PARTS_BYTES = PARTS_PER_REQUEST * (3 + MAX_PACKED_BYTES);

const ENTRY_BYTES = DIGEST_BYTES + 1;
export const MAX_CLAIM_BYTES = 1 + MAX_PARTS * ENTRY_BYTES;
/** The answer to a member that has this claim already. */
export const UNCHANGED = new Uint8Array();

/** A 1, and then each part's hash and a byte that says whether its name is stored. */
export function encodeClaim({ proposal, stored }: Claim): Uint8Array {
  const entries = [...proposal.values()].map(
    ({ hash, name }) => hash + (stored.has(name) ? '01' : '00'),
  );
  return Buffer.from(`01${entries.sort().join('')}`, 'hex');
}

export function decodeClaim(bytes: Uint8Array): ClaimEntry[] {
  if (bytes[0] !== 1 || bytes.length % ENTRY_BYTES !== 1) throw malformed('its claim is malformed');
  return split(bytes.subarray(1), ENTRY_BYTES).map((entry) => ({
    hash: Buffer.from(entry).toString('hex', 0, DIGEST_BYTES),
    isStored: entry[DIGEST_BYTES] === 1,
  }));
}

/** For each, its kind, its length and its bytes. */
export function encodeParts(parts: Pick<Part, 'kind' | 'bytes'>[]): Uint8Array {
  const tagOf = (kind: PartKind): Uint8Array => Uint8Array.of(PART_KINDS.indexOf(kind));
  return concat(parts.flatMap(({ kind, bytes }) => [tagOf(kind), withLength(bytes)]));
}

export function decodeParts(message: Uint8Array): { kind: PartKind; bytes: Uint8Array }[] {
  const parts = [];
  for (let at = 0; at < message.length; ) {
    const kind = PART_KINDS[message[at] ?? -1];
    // A copy, so that one part does not keep the whole message alive.
    const bytes = Uint8Array.from(afterLength(message.subarray(at + 1)));
    if (kind === undefined || parts.length === PARTS_PER_REQUEST)
      throw malformed('its parts are malformed');
    parts.push({ kind, bytes });
    at += 3 + bytes.length;
  }
  return parts;
}

export function digestOf(bytes: Uint8Array): string {
  return sha256(bytes).toString('hex');
}
