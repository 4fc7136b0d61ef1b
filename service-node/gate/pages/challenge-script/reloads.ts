/** Remembers this tab's last reload, so that the next challenge page can tell that it did not help. */

import { mayBeForeign } from './view.js';

const KEY = 'postern-reloaded';
const LOOP_WINDOW_MS = 60_000;

/** `count` is how many reloads in a row this one makes. */
export function noteReload(count: number): void {
  sessionStorage.setItem(KEY, `${Date.now()} ${count}`);
}

/** How many reloads in a row have ended in a challenge. It answers once, and then forgets. */
export function reloadsInVain(): number {
  const [at = 0, count = 0] = (sessionStorage.getItem(KEY) ?? '').split(' ').map(Number);
  sessionStorage.removeItem(KEY);
  const [navigation] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[];
  const isReload = mayBeForeign || (navigation?.type ?? 'reload') === 'reload';
  return isReload && Date.now() - at < LOOP_WINDOW_MS ? count : 0;
}
