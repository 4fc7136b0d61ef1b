/** Puts a tab's state into words. */

import { MAX_WORK_SECONDS } from '../../sdk-ts/wire/work.js';
import type { Failure, TabView } from '../messages.js';
import { text } from '../ui/page.js';

/** The stem of two message keys: `...Headline` and `...Explanation`. */
export function stateOf(view: TabView | undefined): string {
  if (view === undefined) return 'notOnion';
  if (view.work) return view.work.purpose === 'enter' ? 'entering' : 'stocking';
  if (view.stopped) return view.failure?.code === 'too-expensive' ? 'asking' : 'stopped';
  if (view.state === 'no-gate') return 'noGate';
  if (view.state === 'calm') return view.allowed ? 'calm' : 'calmOffer';
  if (view.state === 'inside') return view.allowed ? 'inside' : 'insideOffer';
  return view.allowed ? 'refused' : 'refusedOffer';
}

export function describeFailure({ code, secondsNeeded }: Failure, stopped: boolean): string {
  if (code === 'too-expensive' && !stopped) return text('failure_too_expensive_to_stock');
  if (secondsNeeded) {
    const outlook = secondsNeeded > MAX_WORK_SECONDS ? text('outOfReach') : '';
    return `${text('failure_too_expensive_by', duration(secondsNeeded))} ${outlook}`.trim();
  }
  return text(`failure_${code.replaceAll('-', '_')}`) || text('failure_internal');
}

export function describeKeys({ keys, hasDirectories, failure }: TabView): string | undefined {
  // Firefox gives a popup 600 pixels, and a failure needs the room.
  if (failure) return undefined;
  if (keys === 'unchecked' && !hasDirectories) return text('keysNoDirectory');
  return keys && text(`keys_${keys}_reason`);
}

export function describeTokens({ tokens, memberTokens }: TabView): string {
  const count = (stem: string, many: number): string =>
    many === 0 ? '' : text(`${stem}${many === 1 ? 'One' : 'Many'}`, many);
  const members = count('memberTokens', memberTokens);
  const others = count('tokens', tokens - memberTokens);
  if (members && others) return text('tokensBoth', members, tokens - memberTokens);
  return members || others || text('tokensNone');
}

export function describeLifetime({ firstExpiry, kept }: TabView): string {
  const expiry =
    firstExpiry === undefined ? '' : text('expiry', duration(firstExpiry - Date.now() / 1000));
  return `${expiry} ${text(kept ? 'lifetimeKept' : 'lifetimeSession')}`.trim();
}

export function describeTimeLeft(seconds: number | undefined): string {
  return seconds === undefined ? text('timeUnknown') : text('timeLeft', duration(seconds));
}

/** Always a span, never a time of day, since Tor Browser hides the time zone. */
function duration(seconds: number): string {
  const units = [
    ['day', 86_400],
    ['hour', 3600],
    ['minute', 60],
  ] as const;
  const [unit, size] = units.find(([, length]) => seconds >= 2 * length) ?? ['second', 1];
  const count = Math.max(1, Math.round(seconds / size));
  return count.toLocaleString(text('language'), { style: 'unit', unit, unitDisplay: 'long' });
}
