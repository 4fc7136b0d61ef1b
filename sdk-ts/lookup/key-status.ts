/** Whether the keys that a site shows this visitor are the ones that it has shown the world. */

import { MIN_KEY_SECONDS } from '../wire/issuer-directory.js';
import { RISTRETTO255 } from '../wire/token.js';
import type { TokenKey } from './result.js';

export type KeyStatus = 'confirmed' | 'unchecked' | 'contradicted';

/** One list for each directory that has the site's commitments. */
export type CommittedLists = readonly (readonly TokenKey[])[];

/** Around a change of key, either side's clock may be this far off. */
const CLOCK_SLACK_SECONDS = 300;

/** An unbroken time in which one key is the current one of its class, in Unix seconds. */
interface Term {
  key: string;
  from: number;
  until: number;
}

/** For keys, in base64url, that a challenge names or that a token would be spent under. */
export function statusOfNamed(lists: CommittedLists, keys: readonly string[]): KeyStatus {
  return judge(lists, (list) => keys.every((key) => isForEveryone(list, key)));
}

/** For a token spent before any challenge. */
export function isSpendable(lists: CommittedLists, key: string): boolean {
  return statusOfNamed(lists, [key]) !== 'contradicted';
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
  const isCurrent = (term: Term): boolean =>
    term.key === key &&
    term.from <= now + CLOCK_SLACK_SECONDS &&
    term.until > now - CLOCK_SLACK_SECONDS;
  return judge(
    lists,
    (list) => termsOf(list, keyClass).some(isCurrent) && isForEveryone(list, key),
  );
}

/**
 * A key could be meant for one visitor if it is current only briefly or not at all, or if it
 * interrupts another key, which an honest schedule never returns to.
 */
function isForEveryone(list: readonly TokenKey[], key: string): boolean {
  const classes = new Set(list.filter((it) => it.key === key).map(({ keyClass }) => keyClass));
  const verdicts = [...classes].flatMap((keyClass) =>
    termsOf(list, keyClass).flatMap((term, at, terms) =>
      term.key === key ? [term.until - term.from >= MIN_KEY_SECONDS && !interrupts(terms, at)] : [],
    ),
  );
  return verdicts.length > 0 && verdicts.every(Boolean);
}

function interrupts(terms: readonly Term[], at: number): boolean {
  const later = terms.slice(at + 1).map(({ key }) => key);
  return terms.slice(0, at).some(({ key }) => key !== terms[at]?.key && later.includes(key));
}

/** Oldest first. Of two keys that start together, the later entry has replaced the other. */
function termsOf(list: readonly TokenKey[], keyClass: string): Term[] {
  const entries = list.filter((entry) => entry.keyClass === keyClass);
  const starts = [...new Map(entries.map(({ notBefore, key }) => [notBefore, key]))]
    .sort(([a], [b]) => a - b)
    // A withdrawn rotation lists the key that stayed again, which continues its term.
    .filter(([, key], at, all) => key !== all[at - 1]?.[1]);
  return starts.map(([from, key], at) => ({ key, from, until: starts[at + 1]?.[0] ?? Infinity }));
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
