/** Waits in line by script, for a browser that cannot solve the puzzle. */

import { ASK_SECONDS, WAIT_HEADER, WAIT_ROUTE } from '../../waiting/names.js';

/** In a row. Circuits come and go in a flood, and the ticket outlives them. */
const MAX_FAILURES = 10;
const ANSWER_MS = 30_000;

export async function waitInLine(
  signal: AbortSignal,
  onChange: (state: 'early' | 'queued') => void,
): Promise<'ready' | 'no-cookies' | 'no-answer' | 'aborted'> {
  let shown: 'early' | 'queued' = 'early';
  onChange(shown);
  let query = '?then=reload';
  for (let failures = 0; failures < MAX_FAILURES; ) {
    const response = await fetch(WAIT_ROUTE + query, {
      signal: AbortSignal.timeout(ANSWER_MS),
    }).catch(() => undefined);
    if (signal.aborted) return 'aborted';
    const state = response?.headers.get(WAIT_HEADER);
    if (state === 'ready' || state === 'no-cookies') return state;
    if (state === 'early' || state === 'queued') {
      if (state !== shown) onChange(state);
      [shown, failures] = [state, 0];
      // Where a frame would go next.
      query = response?.headers.get('refresh')?.replace(/^[^?]*/, '') ?? query;
    } else {
      failures += 1;
    }
    await new Promise((resolve) => setTimeout(resolve, ASK_SECONDS * 1000));
    if (signal.aborted) return 'aborted';
  }
  return 'no-answer';
}
