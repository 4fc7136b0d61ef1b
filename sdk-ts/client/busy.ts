/** What to do when the gate has no time for us. */

import type { Reply } from '../net/transport.js';
import { HEADERS } from '../wire/names.js';

/** Each is cut at random, to spread a crowd. `Retry-After` is ignored: a site could mark us by it. */
export const LONGEST_PAUSES_MS = [2000, 6000, 18_000];

/** Whether a refusal, by its code, came before the token was recorded as spent. */
export function leavesTokenUnspent(code: string | null | undefined): boolean {
  return code === 'gate-busy' || code === 'gate-full' || code === 'store-failed';
}

/** Repeats an exchange after a pause, three times at most. */
export async function whileBusy(
  attempt: () => Promise<Reply>,
  signal: AbortSignal | null,
): Promise<Reply> {
  for (const longest of LONGEST_PAUSES_MS) {
    const reply = await attempt();
    if (!/^(gate|site)-busy$/.test(reply.headers.get(HEADERS.refusal) ?? '')) return reply;
    await pause(longest * Math.random(), signal);
  }
  return attempt();
}

export function pause(milliseconds: number, signal: AbortSignal | null): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const onAbort = (): void => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener('abort', onAbort);
      resolve();
    }, milliseconds);
    signal?.addEventListener('abort', onAbort, { once: true });
  });
}
