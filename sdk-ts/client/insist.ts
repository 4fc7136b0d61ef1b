/** Repeats an exchange about a pass after a 503, a lost reply or silence. None uses work up. */

import { sleep } from '../common/async.js';
import { Backoff } from '../common/backoff.js';
import { hasCode } from '../errors.js';
import { type Reply, withDeadline } from '../net/transport.js';
import { RETRY } from './busy.js';

export interface Insistence {
  signal?: AbortSignal | undefined;
  /** Called before each repeat. */
  onRetry?: (() => void) | undefined;
}

/** A visitor is watching, so the first is short. They grow, in case the circuit is only slow. */
export const PATIENCE = { firstMs: 15_000, maxMs: 60_000 };
/** Their pauses come to 80 seconds at most, which a quote that is reused still has. */
const MAX_REPEATS = 6;

export async function insist(
  site: URL,
  send: (signal: AbortSignal) => Promise<Reply>,
  { signal, onRetry }: Insistence = {},
): Promise<Reply> {
  const [pauses, deadlines] = [new Backoff(RETRY), new Backoff(PATIENCE)];
  for (;;) {
    const isLast = pauses.attempts === MAX_REPEATS;
    try {
      const reply = await withDeadline(site, signal, deadlines.next(), send);
      if (reply.status !== 503 || isLast) return reply;
    } catch (error) {
      if (!hasCode(error, 'network') || isLast) throw error;
    }
    onRetry?.();
    await sleep(pauses.next() * Math.random(), signal);
    signal?.throwIfAborted();
  }
}
