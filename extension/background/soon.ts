/** Keeps saving and painting out of the way of a request that is being held. */

const DELAY_MS = 60;

const waiting = new Map<string, () => unknown>();

/** Of the actions given under one key within a moment, only the last runs. */
export function soon(key: string, action: () => unknown): void {
  if (!waiting.has(key)) {
    setTimeout(() => {
      const latest = waiting.get(key);
      waiting.delete(key);
      latest?.();
    }, DELAY_MS);
  }
  waiting.set(key, action);
}
