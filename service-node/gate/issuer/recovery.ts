/**
 * Replaces the keys whose spent tokens the store no longer knows: all of them after a loss, and after
 * a wrong clock those that it took for expired. Arithmetic only.
 */

import { MAX_COMMITTED_KEYS } from '../../../sdk-ts/wire/committed-keys.js';
import {
  KEY_CLASSES,
  type KeyClass,
  MAX_KEYS_A_DAY,
  MIN_KEY_SECONDS,
} from '../../../sdk-ts/wire/issuer-directory.js';
import { MAX_OFFSET_SECONDS } from '../../common/clock.js';
import { ALL_TIME } from '../store/store.js';
import { mostEntries, mostKeysInADay, type Publishing } from './rotation-limits.js';
import { type Rotation, type Schedule, SETTLING_SECONDS } from './schedule.js';

interface RecoveryContext {
  /** The store has no records of keys that expire by then. */
  forgottenUntil: number;
  now: number;
  publishing: Publishing | undefined;
}

interface Recovery {
  rotations: readonly Rotation[];
  /** For the operator. */
  news: string[];
}

const DAY = 86_400;
const STEP_SECONDS = 900;
/** For directories to list a key before it is named, even on a clock that runs ahead. */
const PUBLISHING_SECONDS = MAX_OFFSET_SECONDS + 30;

/** Undefined if the keys in force are sound. */
export function planRecovery(schedule: Schedule, context: RecoveryContext): Recovery | undefined {
  const { forgottenUntil, now } = context;
  const isUnsound = (keyClass: KeyClass): boolean =>
    schedule.terms(keyClass, now).some(({ notAfter }) => notAfter <= forgottenUntil) ||
    endOfGap(schedule, keyClass, now) > 0;
  if (!KEY_CLASSES.some(isUnsound)) return undefined;

  const isLoss = forgottenUntil === ALL_TIME;
  const added = KEY_CLASSES.flatMap((keyClass): Rotation[] => {
    const until = Math.max(forgottenUntil, endOfGap(schedule, keyClass, now));
    if (until === 0 || (isLoss && isStillToCome(schedule, keyClass, now))) return [];
    // Where it meets the generation before, a step of two keeps neighbouring keys in different slots.
    const generation = schedule.lastGeneration(keyClass) + (isLoss ? 1 : 2);
    const limit = isLoss ? {} : { until };
    return [{ keyClass, generation, at: now, state: 'done', from: now + 3 * DAY, ...limit }];
  });
  // A proposal's key may have been in use in a record that is lost.
  const earlier = schedule
    .stillNeeded(now)
    .map((it): Rotation => (it.state === 'proposed' ? { ...it, state: 'withdrawn' } : it));
  const news = [
    isLoss
      ? 'the store is new to this secret, or has lost records: the keys are replaced, and any earlier tokens are void'
      : 'the clock has jumped, so the keys that it took for expired are replaced',
  ];

  // Work keys first, since everybody needs those.
  for (const [index, { from: _, ...rotation }] of added.entries()) {
    const startingAt = (from: number): Schedule => {
      added[index] = from === now ? rotation : { ...rotation, from };
      return schedule.with([...earlier, ...added]);
    };
    const from = firstStart(rotation, startingAt, context);
    startingAt(from);
    if (from > now + PUBLISHING_SECONDS) {
      const minutes = Math.ceil((from - now) / 60);
      news.push(
        `clients would distrust another ${rotation.keyClass} key now, so there is none for ${minutes} minutes`,
      );
    }
  }
  return { rotations: [...earlier, ...added], news };
}

/** Keys that have not started have no tokens. Directories may list them already, so they must stay. */
function isStillToCome(schedule: Schedule, keyClass: KeyClass, now: number): boolean {
  const { at, from = 0, until } = schedule.terms(keyClass, now)[0].of;
  return until === undefined && at <= now && from > now + MAX_OFFSET_SECONDS;
}

/**
 * A rotation that was made while the clock ran ahead leaves the epochs before it without proper terms.
 * Gives the last expiry of those, or 0.
 */
function endOfGap(schedule: Schedule, keyClass: KeyClass, now: number): number {
  const epoch = schedule.epochAt(keyClass, schedule.terms(keyClass, now)[0].of.at);
  const hasGap = epoch > schedule.epochAt(keyClass, now + SETTLING_SECONDS);
  return hasGap ? (epoch + 1) * schedule.epochSeconds[keyClass] : 0;
}

/** The first time at which the new key keeps within clients' limits. Two days on, it always does. */
function firstStart(
  { keyClass, until = ALL_TIME }: Rotation,
  startingAt: (from: number) => Schedule,
  { now, publishing }: RecoveryContext,
): number {
  if (startingAt(now).terms(keyClass, now)[0].notAfter > until) return now;
  let from = publishing ? now + PUBLISHING_SECONDS : now;
  for (; from < now + 2 * DAY; from += STEP_SECONDS) {
    const schedule = startingAt(from);
    const term = schedule.nextChange(keyClass, from) - from - MAX_OFFSET_SECONDS;
    if (publishing && term < MIN_KEY_SECONDS) continue;
    const entries = publishing ? mostEntries(schedule, publishing, [from, from + DAY], now) : 0;
    // Each name's clock runs ahead, so it may show the key that much sooner.
    const most = mostKeysInADay(schedule, Math.max(now, from - MAX_OFFSET_SECONDS), now);
    const isTooMany = Math.max(most, mostKeysInADay(schedule, from, now)) > MAX_KEYS_A_DAY;
    if (entries <= MAX_COMMITTED_KEYS && !isTooMany) break;
  }
  return from;
}
