/**
 * The entries of a site's key commitments, 64 bytes each:
 *
 *     token type (2), class (1), not before (6), not after (6), public key, zeros
 */

import { type Bytes, equalPublic, readUint16, readUint48, split, uint16, uint48 } from './bytes.js';
import { KEY_CLASSES, type ListedKey } from './issuer-directory.js';
import { isTokenType, SIZES } from './token.js';

export const MAX_COMMITTED_KEYS = 16;
export const ENTRY_BYTES = 64;

const CLASSES: readonly string[] = KEY_CLASSES;
const [NOT_BEFORE_AT, NOT_AFTER_AT, KEY_AT] = [3, 9, 15];

export function encodeCommittedKey(key: ListedKey): Bytes {
  if (!CLASSES.includes(key.keyClass)) throw new Error(`no key class is named ${key.keyClass}`);
  const entry = new Uint8Array(ENTRY_BYTES);
  entry.set([...uint16(key.type), CLASSES.indexOf(key.keyClass)]);
  entry.set(uint48(key.notBefore), NOT_BEFORE_AT);
  entry.set(uint48(key.notAfter), NOT_AFTER_AT);
  entry.set(key.publicKey, KEY_AT);
  return entry;
}

/** Entries of a type or class that is not known here are skipped. */
export function decodeCommittedKeys(entries: Uint8Array): ListedKey[] {
  return split(entries, ENTRY_BYTES).flatMap((entry) => {
    const [type, keyClass] = [readUint16(entry), CLASSES[entry[2] ?? -1]];
    if (!isTokenType(type) || keyClass === undefined) return [];
    return {
      type,
      keyClass,
      notBefore: readUint48(entry, NOT_BEFORE_AT),
      notAfter: readUint48(entry, NOT_AFTER_AT),
      publicKey: entry.slice(KEY_AT, KEY_AT + SIZES[type].element),
    };
  });
}

/** Whether two entries have one type, class and start. Then the later takes the other's place. */
export function replaces(later: Uint8Array, earlier: Uint8Array): boolean {
  return equalPublic(later.subarray(0, NOT_AFTER_AT), earlier.subarray(0, NOT_AFTER_AT));
}
