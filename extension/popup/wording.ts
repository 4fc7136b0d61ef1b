/** Puts a tab's state into words. */

import { MAX_WORK_SECONDS } from '../../sdk-ts/wire/work.js';
import type { Failure, TabView, TokenStock } from '../messages.js';
import { type MessageKey, type Phrase, phrase } from '../ui/phrase.js';

/** The colour and shape of the sign beside the headline, which only repeats what the words say. */
type Tone = 'none' | 'good' | 'busy' | 'ask' | 'stop';

export interface Status {
  tone: Tone;
  headline: MessageKey;
  explanation: MessageKey;
  /** The label of the button that allows the site, if that is on offer. */
  allow?: MessageKey;
  /** The label of the button that tries again. */
  retry?: MessageKey;
}

const KEY_CHECKS = {
  checking: ['keysChecking', 'keysCheckingHelp'],
  confirmed: ['keysConfirmed', 'keysConfirmedHelp'],
  unchecked: ['keysUnchecked', 'keysUncheckedHelp'],
  contradicted: ['keysContradicted', 'keysContradictedHelp'],
} as const;

/** The rest are the SDK's, and do not arise in dealing with a site. */
const FAILURES: Partial<Record<Failure['code'], MessageKey>> = {
  network: 'failureNetwork',
  'no-route': 'failureNoRoute',
  'no-gate': 'failureNoGate',
  malformed: 'failureMalformed',
  'foreign-challenge': 'failureForeignChallenge',
  'too-many-keys': 'failureTooManyKeys',
  'bad-proof': 'failureBadProof',
  'key-contradicted': 'failureKeyContradicted',
  'key-unconfirmed': 'failureKeyUnconfirmed',
  'spend-limit': 'failureSpendLimit',
  'no-current-key': 'failureNoCurrentKey',
  'cannot-solve': 'failureCannotSolve',
  'too-expensive': 'failureTooExpensive',
  'issuance-refused': 'failureIssuanceRefused',
  'token-refused': 'failureTokenRefused',
  'pass-lost': 'failurePassLost',
  storage: 'failureStorage',
  cancelled: 'failureCancelled',
  busy: 'failureBusy',
};

function status(tone: Tone, headline: MessageKey, explanation: MessageKey): Status {
  return { tone, headline, explanation };
}

export function statusOf(view: TabView | undefined, hasPass: boolean): Status {
  if (view === undefined) return status('none', 'notOnion', 'notOnionHelp');
  if (view.work?.purpose === 'enter') return status('busy', 'entering', 'enteringHelp');
  if (view.work)
    return { ...accessOf(view, hasPass), explanation: 'stockingHelp', retry: undefined };
  if (!view.stopped) return accessOf(view, hasPass);
  return view.failure?.code === 'too-expensive'
    ? { ...status('ask', 'asking', 'askingHelp'), retry: 'keepWorking' }
    : { ...status('stop', 'stopped', 'stoppedHelp'), retry: 'tryAgain' };
}

function accessOf({ state, allowed, keys, isPassWithheld }: TabView, hasPass: boolean): Status {
  if (isPassWithheld && hasPass) return status('ask', 'withheld', 'withheldHelp');
  if (state === 'trouble')
    return { ...status('none', 'trouble', 'troubleHelp'), ...(!allowed && { allow: 'allow' }) };
  if (state === 'calm') {
    return allowed
      ? status('good', 'open', 'calmHelp')
      : { ...status('good', 'open', 'calmOffer'), allow: 'allow' };
  }
  // A page that opens on a pass shows no sign of the gate.
  if (state === 'inside' || (state === 'no-gate' && hasPass)) {
    return allowed
      ? status('good', 'inside', 'insideHelp')
      : { ...status('good', 'insideAlone', 'insideOffer'), allow: 'allow' };
  }
  if (state === 'no-gate') return status('none', 'noGate', 'noGateHelp');
  if (!allowed) return { ...status('ask', 'refused', 'refusedOffer'), allow: 'allowAndEnter' };
  if (keys === 'checking') return status('busy', 'refused', 'keysCheckingHelp');
  const retry = state === 'page-refused' ? 'tryAgain' : undefined;
  return { ...status('ask', 'refused', 'refusedHelp'), retry };
}

export function describeFailure({ failure, stopped, keys, state }: TabView): Phrase[] {
  // The key check is folded away, and this result must not be.
  if (failure === undefined)
    return keys === 'contradicted' ? [phrase('failureKeyContradicted')] : [];
  const { code, secondsNeeded: seconds } = failure;
  // Work for another site's link does not stop us either.
  const wasStocking = !stopped && state !== 'page-refused';
  if (code === 'too-expensive' && wasStocking) return [phrase('failureTooExpensiveToStock')];
  if (!seconds) return [phrase(FAILURES[code] ?? 'failureInternal')];
  const cost = phrase('failureTooExpensiveBy', { duration: { seconds } });
  return seconds > MAX_WORK_SECONDS ? [cost, phrase('outOfReach')] : [cost];
}

/** A heading and its help. Without a directory nothing was to be checked, so nothing is amiss. */
export function describeKeys(view: TabView | undefined): readonly [MessageKey, MessageKey] | [] {
  if (view?.keys === undefined) return [];
  const isOff = view.keys === 'unchecked' && !view.hasDirectories;
  return isOff ? ['keysOptional', 'keysOptionalHelp'] : KEY_CHECKS[view.keys];
}

export function describeExpiry({ count, firstExpiry, lastExpiry }: TokenStock): Phrase {
  const key = firstExpiry === lastExpiry ? 'expiry' : 'firstExpiry';
  return phrase(key, { count, when: fromNow(firstExpiry) });
}

export function describePass(until: number): Phrase {
  return phrase('passExpiry', { when: fromNow(until) });
}

export function describeTimeLeft(seconds: number | undefined): Phrase {
  return seconds === undefined ? phrase('working') : phrase('timeLeft', { duration: { seconds } });
}

/** Always a span, never a time of day, since Tor Browser hides the time zone. */
function fromNow(unixTime: number): { secondsFromNow: number } {
  return { secondsFromNow: unixTime - Date.now() / 1000 };
}
