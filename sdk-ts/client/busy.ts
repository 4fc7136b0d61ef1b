/** Retries with backoff and jitter while the gate is busy. */

import { sleep } from '../common/async.js';
import { Backoff } from '../common/backoff.js';
import type { Reply } from '../net/transport.js';
import { HEADERS } from '../wire/names.js';

/** Each pause is cut at random, to spread a crowd. `Retry-After` is ignored: a site could mark us by it. */
export const RETRY = { times: 3, firstMs: 2000, maxMs: 18_000, factor: 3 };

/** Whether a refusal, by its code, came before the token was recorded as spent. */
export function leavesTokenUnspent(code: string | null | undefined): boolean {
  return code === 'gate-busy' || code === 'gate-full' || code === 'store-failed';
}

/** Repeats an exchange after a pause, three times at most. */
export async function whileBusy(send: () => Promise<Reply>, signal?: AbortSignal): Promise<Reply> {
  const backoff = new Backoff(RETRY);
  for (;;) {
    const reply = await send();
    const isBusy = /^(gate|site)-busy$/.test(reply.headers.get(HEADERS.refusal) ?? '');
    if (!isBusy || backoff.attempts === RETRY.times) return reply;
    await sleep(backoff.next() * Math.random(), signal);
    signal?.throwIfAborted();
  }
}
