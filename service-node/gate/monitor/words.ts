/** Wording that the log and the status share. */

import type { AlarmCause } from '../policy/alarm.js';

/** `refusals` is a flood that has not set off the alarm, as in siege mode, where it joins no queue. */
export type FloodCause = AlarmCause | 'refusals';

/** Each follows "because". */
export const CAUSES: Record<FloodCause, string> = {
  'site-full': 'the site was overloaded',
  'queue-slow': 'requests were waiting too long for the site',
  'queue-full': 'more requests came than the queue holds',
  introductions: 'tor reported a flood of introductions',
  refusals: 'many requests without a pass were turned away',
};

export const formatCount = (count: number): string =>
  Math.round(count)
    .toString()
    .replace(/\B(?=(\d{3})+$)/g, ',');

export const plural = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${Math.round(count) === 1 ? '' : 's'}`;

/** As `45 s`, `2 min 5 s`, `3 h 20 min` or `2 d 4 h`. */
export function formatDuration(seconds: number): string {
  const whole = Math.round(seconds);
  const parts = [
    [Math.floor(whole / 86_400), 'd'],
    [Math.floor(whole / 3600) % 24, 'h'],
    [Math.floor(whole / 60) % 60, 'min'],
    [whole % 60, 's'],
  ] as const;
  const first = parts.findIndex(([count]) => count > 0);
  if (first === -1) return '0 s';
  const shown = parts.slice(first, first + 2).filter(([count]) => count > 0);
  return shown.map((part) => part.join(' ')).join(' ');
}

/** As `2026-01-31 12:00:05 UTC`, from an ISO time. */
export const formatTime = (iso: string): string => iso.replace('T', ' ').replace('Z', ' UTC');

/** The largest first, as `12 token-needed, 3 site-busy`. */
export function listCounts(counts: Record<string, number>): string {
  const entries = Object.entries(counts).filter(([, count]) => count > 0);
  entries.sort(([, a], [, b]) => b - a);
  return entries.map(([name, count]) => `${formatCount(count)} ${name}`).join(', ') || 'none';
}
