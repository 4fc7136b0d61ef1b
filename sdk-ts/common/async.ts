/** Waiting, with a way to stop. */

/** Runs `load` on first use and shares the result. A failure is forgotten, so the next use retries. */
export function lazy<Value>(load: () => Promise<Value>): () => Promise<Value> {
  let loading: Promise<Value> | undefined;
  return () => {
    loading ??= load().catch((error: unknown) => {
      loading = undefined;
      throw error;
    });
    return loading;
  };
}

/** Stops waiting, but not what is waited for. */
export function untilAborted<Value>(
  wait: Promise<Value>,
  signal: RequestInit['signal'],
): Promise<Value> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal?.reason);
    if (signal?.aborted) onAbort();
    signal?.addEventListener('abort', onAbort);
    void wait.then(resolve, reject).then(() => signal?.removeEventListener('abort', onAbort));
  });
}

/** Resolves after `ms`, or as soon as `signal` aborts. */
export function sleep(ms: number, signal?: AbortSignal | null): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const elapsed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return untilAborted(elapsed, signal).catch(() => clearTimeout(timer));
}

/** Whether `promise` resolves within `ms`. It is not stopped if it does not. */
export function resolvesWithin(promise: Promise<unknown>, ms: number): Promise<boolean> {
  const done = new AbortController();
  const outcomes = [promise.then(() => true), sleep(ms, done.signal).then(() => false)];
  return Promise.race(outcomes).finally(() => done.abort());
}

/** Aborts when any of those that are given does. */
export function anySignal(...signals: (AbortSignal | null | undefined)[]): AbortSignal {
  return AbortSignal.any(signals.flatMap((signal) => signal ?? []));
}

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
