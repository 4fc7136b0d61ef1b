import { setTimeout as sleep } from 'node:timers/promises';

/** Asks ten times a second until `check` gives something truthy, and resolves to that. */
export async function poll<T>(
  check: () => Promise<T | false | undefined> | T | false | undefined,
  signal: AbortSignal,
): Promise<T> {
  for (;;) {
    signal.throwIfAborted();
    const result = await check();
    if (result) return result;
    await sleep(100);
  }
}
