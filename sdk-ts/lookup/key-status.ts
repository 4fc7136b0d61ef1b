/** Whether the keys that a site shows this visitor are the ones that it has shown the world. */

import { RISTRETTO255 } from '../wire/token.js';
import type { TokenKey } from './result.js';

export type KeyStatus = 'confirmed' | 'unchecked' | 'contradicted';

/** One list for each directory that has the site's commitments. */
export type CommittedLists = readonly (readonly TokenKey[])[];

/** Around a change of key, either side's clock may be this far off. */
const CLOCK_SLACK_SECONDS = 300;

/** For keys, in base64url, that a challenge names or that a token would be spent under. */
export function statusOfNamed(lists: CommittedLists, keys: readonly string[]): KeyStatus {
  return judge(lists, (list) => keys.every((key) => list.some((entry) => entry.key === key)));
}

/** For a token spent before any challenge: its key is listed, and no rotation has replaced it. */
export function isSpendable(lists: CommittedLists, key: string): boolean {
  const status = judge(lists, (list) => {
    const entry = list.find((it) => it.key === key);
    const latest = list.findLast(
      ({ keyClass, notBefore }) => keyClass === entry?.keyClass && notBefore === entry.notBefore,
    );
    return latest?.key === key;
  });
  return status !== 'contradicted';
}

/**
 * For a key that a site is about to issue under. Being listed is not enough: a site could list
 * several and give each visitor a different one. It has to be the one that everybody gets now.
 */
export function statusOfIssuing(
  lists: CommittedLists,
  { key, keyClass }: Pick<TokenKey, 'key' | 'keyClass'>,
  now: number,
): KeyStatus {
  return judge(lists, (list) => {
    const rivals = list.filter((entry) => entry.keyClass === keyClass);
    return [now - CLOCK_SLACK_SECONDS, now, now + CLOCK_SLACK_SECONDS].some(
      (time) => currentAt(rivals, time)?.key === key,
    );
  });
}

/** The key that started last. Of two that started together, the later entry has replaced the other. */
function currentAt(keys: readonly TokenKey[], time: number): TokenKey | undefined {
  const started = keys.filter(({ notBefore }) => notBefore <= time);
  return started.sort((a, b) => a.notBefore - b.notBefore).at(-1);
}

/** Every list has to agree. If a longer one won, a site could append a key at a directory of its own. */
function judge(lists: CommittedLists, agrees: (list: readonly TokenKey[]) => boolean): KeyStatus {
  if (lists.length === 0) return 'unchecked';
  const isConfirmed = lists.every((list) =>
    agrees(list.filter(({ type }) => type === RISTRETTO255)),
  );
  return isConfirmed ? 'confirmed' : 'contradicted';
}

export function continues(longer: readonly TokenKey[], shorter: readonly TokenKey[]): boolean {
  return longer.length > shorter.length && shorter.every(({ key }, at) => longer[at]?.key === key);
}
