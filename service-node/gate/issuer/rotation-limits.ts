/** What a rotation must not do to clients and directories. */

import { loadOnion } from '../../../sdk-ts/onion/module.js';
import { Periods } from '../../../sdk-ts/onion/periods.js';
import { MAX_COMMITTED_KEYS } from '../../../sdk-ts/wire/committed-keys.js';
import {
  KEY_CLASSES,
  type KeyClass,
  MAX_KEYS_A_DAY,
  MIN_KEY_SECONDS,
} from '../../../sdk-ts/wire/issuer-directory.js';
import { MAX_OFFSET_SECONDS } from '../../common/clock.js';
import { isAbandoned, type Rotation, type Schedule, SETTLING_SECONDS } from './schedule.js';

const DAY = 86_400;

type Span = { from: number; until: number };

export interface Publishing {
  /** The time that each list of commitments covers, of those that are in use at `time`. */
  spansAt(time: number): Span[];
  typesOf(keyClass: KeyClass): readonly unknown[];
}

export async function publishingOf(typesOf: Publishing['typesOf']): Promise<Publishing> {
  const periods = new Periods(await loadOnion());
  return { spansAt: (time) => periods.toAsk(time).map((it) => periods.span(it)), typesOf };
}

/**
 * Why `schedule`, which ends with the rotation that is proposed, is not to be followed. Clients'
 * limit of four keys at once needs no check, since a rotation never adds to the live keys.
 */
export function objectionTo(
  schedule: Schedule,
  { keyClass, at }: Rotation,
  now: number,
  publishing: Publishing | undefined,
): string | undefined {
  const named = mostKeysInADay(schedule, at, now);
  if (named > MAX_KEYS_A_DAY) {
    return `the site would name ${named} keys within a day, and clients stop at more than ${MAX_KEYS_A_DAY}: try again later`;
  }
  if (publishing === undefined) return undefined;
  // Clients distrust a key that is current only briefly.
  const secondsLeft = schedule.nextChange(keyClass, now) - now;
  if (secondsLeft - (at - now) < MIN_KEY_SECONDS + MAX_OFFSET_SECONDS) {
    return `a scheduled change is due in ${secondsLeft} seconds: try again after it`;
  }
  const entries = mostEntries(schedule, publishing, [now], now);
  if (entries > MAX_COMMITTED_KEYS) {
    return `with room to withdraw it, the key commitments would need ${entries} entries, and a time period has ${MAX_COMMITTED_KEYS}: try again later`;
  }
  return undefined;
}

/** The count rises only when a key starts, so only the days that end at such a moment matter. */
export function mostKeysInADay(schedule: Schedule, at: number, now: number): number {
  const putOff = schedule.rotations.flatMap(({ from = 0 }) => (from > at ? [from] : []));
  const ends = [at, ...putOff];
  for (const keyClass of KEY_CLASSES) {
    let end = schedule.nextChange(keyClass, at);
    for (; end <= at + DAY + SETTLING_SECONDS; end = schedule.nextChange(keyClass, end)) {
      ends.push(end);
    }
  }
  return Math.max(...ends.map((end) => schedule.between(end - DAY, end + 1, now).length));
}

/** In the longest of the lists that are in use at any of `times`. */
export function mostEntries(
  schedule: Schedule,
  publishing: Publishing,
  times: number[],
  now: number,
): number {
  const spans = times.flatMap((time) => publishing.spansAt(time));
  return Math.max(...spans.map((span) => entriesIn(schedule, span, publishing, now)));
}

/** A list only grows: each rotation adds the keys still to come, and a withdrawal as many again. */
function entriesIn(schedule: Schedule, span: Span, { typesOf }: Publishing, now: number): number {
  const { from, until } = span;
  const isEarlier = ({ at }: Rotation): boolean => at + SETTLING_SECONDS <= from;
  const settled = schedule.rotations.filter((it) => isEarlier(it) && !isAbandoned(it, now));
  const listed = schedule.with(settled).between(from, until, now);
  let entries = listed.reduce((sum, term) => sum + typesOf(term.keyClass).length, 0);
  for (const rotation of schedule.rotations.filter((it) => !isEarlier(it))) {
    const { keyClass, at, from: start = at, state } = rotation;
    if (start >= until) continue;
    const terms = schedule.epochAt(keyClass, until - 1) - schedule.epochAt(keyClass, start) + 1;
    entries += terms * typesOf(keyClass).length * (state === 'done' ? 1 : 2);
  }
  return entries;
}
