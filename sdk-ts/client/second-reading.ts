/**
 * Whether a second reading of the issuer directory bears out the first. A site that shows a key to
 * one circuit alone would know that key's tokens whenever they are spent.
 */

import { PosternError } from '../errors.js';
import { equalPublic } from '../wire/bytes.js';
import type { ListedKey } from '../wire/issuer-directory.js';

export interface SecondReading {
  keys: readonly ListedKey[];
  /** The one that issues for the class. */
  key: ListedKey;
}

/** Throws unless tokens under `used` may be kept. A key that starts from `since` on is a new one. */
export function requireSameKey(used: ListedKey, second: SecondReading, since: number): void {
  if (isSame(used, second.key)) return;
  const hasChanged = second.key.notBefore >= since && second.key.notBefore > used.notBefore;
  // After a scheduled change the key stays listed, and its tokens good.
  if (hasChanged && second.keys.some((key) => isSame(used, key))) return;
  if (hasChanged) {
    const message = 'the site replaced its key just now, so the new tokens are void: try again';
    throw new PosternError('no-current-key', message);
  }
  const message =
    'the site showed another key when it was asked again, so its tokens could mark you';
  throw new PosternError('key-contradicted', message);
}

function isSame(a: ListedKey, b: ListedKey): boolean {
  return (
    equalPublic(a.publicKey, b.publicKey) &&
    a.keyClass === b.keyClass &&
    a.notBefore === b.notBefore &&
    a.notAfter === b.notAfter
  );
}
