/** Waits in line by script, for a browser that cannot solve the puzzle. */

import { ASK_SECONDS, SECONDS_HEADER, WAIT_HEADER, WAIT_ROUTE } from '../../waiting/names.js';

/** In a row. Circuits come and go in a flood, and the ticket outlives them. */
const MAX_FAILURES = 10;
/** It doubles after a failure, in case the circuit is only slow. */
const ANSWER_MS = 15_000;

/** `silent` is a request that got no answer. */
export type OnAnswer = (state: 'early' | 'queued' | 'silent', seconds?: number) => void;

export async function waitInLine(
  signal: AbortSignal,
  onAnswer: OnAnswer,
): Promise<'ready' | 'no-cookies' | 'no-answer' | 'aborted'> {
  let query = '?then=reload';
  for (let failures = 0; failures < MAX_FAILURES; ) {
    const response = await fetch(WAIT_ROUTE + query, {
      signal: AbortSignal.timeout(ANSWER_MS * (failures > 0 ? 2 : 1)),
    }).catch(() => undefined);
    if (signal.aborted) return 'aborted';
    const state = response?.headers.get(WAIT_HEADER);
    if (state === 'ready' || state === 'no-cookies') return state;
    if (state === 'early' || state === 'queued') {
      failures = 0;
      onAnswer(state, Number(response?.headers.get(SECONDS_HEADER)) || undefined);
      // Where a frame would go next.
      query = response?.headers.get('refresh')?.replace(/^[^?]*/, '') ?? query;
    } else {
      failures += 1;
      onAnswer('silent');
    }
    await new Promise((resolve) => setTimeout(resolve, ASK_SECONDS * 1000));
    if (signal.aborted) return 'aborted';
  }
  return 'no-answer';
}
