/** The extension's uses of timers. */

const INTERVAL_MS = 1000;

export async function keepingAwake<Result>(action: () => Promise<Result>): Promise<Result> {
  const timer = setInterval(() => browser.runtime.getPlatformInfo(), INTERVAL_MS);
  try {
    return await action();
  } finally {
    clearInterval(timer);
  }
}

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

/** Progress comes several times a second, so a longer gap was spent waiting for the network. */
const MAX_GAP_SECONDS = 0.5;

/** Call the result at each report of progress. It gives the seconds of work since the last. */
export function workMeter(): () => number {
  let lastReport = performance.now();
  return () => {
    const seconds = (performance.now() - lastReport) / 1000;
    lastReport = performance.now();
    return Math.min(seconds, MAX_GAP_SECONDS);
  };
}
