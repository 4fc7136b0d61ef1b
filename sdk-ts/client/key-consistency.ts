/**
 * Checks that a second reading of the issuer directory matches the first. A site that shows a key to
 * one circuit alone would know that key's tokens whenever they are spent.
 */

import { PosternError } from '../errors.js';
import { equalPublic } from '../wire/bytes.js';
import type { ListedKey } from '../wire/issuer-directory.js';

/**
 * Throws unless tokens under `used` may be kept. Being listed as the key before is not enough, since
 * a site could list one visitor's key so. A key that starts from `since` on is a new one.
 */
export function requireSameKey(used: ListedKey, issuing: ListedKey, since: number): void {
  if (isSame(used, issuing)) return;
  const hasChanged = issuing.notBefore >= since && issuing.notBefore > used.notBefore;
  if (hasChanged) {
    const message = 'the site changed its key just now, so the new tokens are dropped: try again';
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
