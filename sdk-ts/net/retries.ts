/** Tries again when a connection breaks or goes silent. */

import { hasCode, messageOf, PosternError } from '../errors.js';
import { exchange, type Reply, type Sending, type Transport, withDeadline } from './transport.js';

/**
 * One for each attempt, and three because the gate answers one payment three times. The first is
 * short, so that a dead circuit costs little. The last is enough for a new one under attack.
 */
export const DEADLINES_MS = [30_000, 60_000, 120_000] as const;

/** Repeats `attempt` after a `network` error. It must be safe to repeat, and keep to its deadline. */
export async function withRetries<Result>(
  attempt: (deadlineMs: number) => Promise<Result>,
): Promise<Result> {
  let failure: unknown;
  for (const deadlineMs of DEADLINES_MS) {
    try {
      return await attempt(deadlineMs);
    } catch (error) {
      if (!hasCode(error, 'network')) throw error;
      failure = error;
    }
  }
  throw failure;
}

/** An exchange with the gate that is safe to repeat. `extraMs` is added to each deadline. */
export function ask(transport: Transport, url: URL, init: Sending, extraMs = 0): Promise<Reply> {
  return withRetries((ms) => exchange(transport, url, { ...init, deadlineMs: ms + extraMs }));
}

/** Loads one of the SDK's own files. All who need it share the load, so it must not hang. */
export function download<Result>(
  name: string,
  load: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return withRetries((ms) =>
    withDeadline({ host: 'the server' }, undefined, ms, load).catch((cause: unknown) => {
      throw new PosternError('network', `${name} did not load: ${messageOf(cause)}`, { cause });
    }),
  );
}
