/** When a failure makes the extension leave a site alone, and for how long. */

import { PosternError } from '../../sdk-ts/errors.js';
import type { Failure, FailureCode } from '../messages.js';

/** A failure that the extension itself decides on. */
export class Stop extends Error {
  readonly failure: Failure;

  constructor(code: FailureCode, secondsNeeded?: number) {
    super(code);
    this.failure = { code, secondsNeeded };
  }
}

export function failureOf(error: unknown): Failure {
  if (error instanceof Stop) return error.failure;
  return { code: error instanceof PosternError ? error.code : 'internal' };
}

export interface Trouble {
  last: Failure;
  /** Milliseconds since 1970. */
  at: number;
  strikes: number;
}

/** Signs of a site that tries to mark or drain the wallet. Only the visitor lifts these. */
const SUSPICIOUS: FailureCode[] = [
  'foreign-challenge',
  'bad-proof',
  'too-many-keys',
  'key-contradicted',
  'spend-limit',
];
/** These can be bad luck, so they get a second try. */
const WORTH_A_RETRY: FailureCode[] = [
  'network',
  'no-route',
  'issuance-refused',
  'no-current-key',
  'token-refused',
  'pass-lost',
];
const STRIKES_TO_STOP = 2;
const FORGIVEN_AFTER_MS = 600_000;

export function isSuspicious({ code }: Failure): boolean {
  return SUSPICIOUS.includes(code);
}

export function isWorthARetry({ code }: Failure): boolean {
  return WORTH_A_RETRY.includes(code);
}

export function afterFailure(before: Trouble | undefined, last: Failure, now: number): Trouble {
  if (before && isSuspicious(before.last)) return before;
  const earlier = before && now - before.at < FORGIVEN_AFTER_MS ? before.strikes : 0;
  return {
    last,
    at: now,
    strikes: isWorthARetry(last) ? earlier + 1 : STRIKES_TO_STOP,
  };
}

/**
 * Another site chose the address and the moment, so the failure is shown but is no strike. The site's
 * own attempts to mark the visitor still count, as does the visitor's Cancel.
 */
export function afterLinkFailure(
  before: Trouble | undefined,
  last: Failure,
  now: number,
): Trouble | undefined {
  if (last.code === 'spend-limit') return before;
  if (isSuspicious(last) || last.code === 'cancelled') return afterFailure(before, last, now);
  return currentFailure(before, now) && before?.strikes ? before : { last, at: now, strikes: 0 };
}

/** The last failure, until it is forgiven. */
export function currentFailure(trouble: Trouble | undefined, now: number): Failure | undefined {
  const stands = trouble && (isSuspicious(trouble.last) || now - trouble.at < FORGIVEN_AFTER_MS);
  return stands ? trouble.last : undefined;
}

export function isStopped(trouble: Trouble | undefined, now: number): boolean {
  return currentFailure(trouble, now) !== undefined && (trouble?.strikes ?? 0) >= STRIKES_TO_STOP;
}

/** The site has let the visitor through, so bad luck is forgotten. The visitor's own "no" is not. */
export function afterSuccess(trouble: Trouble | undefined): Trouble | undefined {
  return trouble && isWorthARetry(trouble.last) ? undefined : trouble;
}
