/** The extension's uses of timers. */

const KEEP_AWAKE_MS = 1000;
const COALESCE_MS = 60;
/** Progress comes several times a second, so a longer gap was spent waiting for the network. */
const MAX_GAP_SECONDS = 0.5;

const waiting = new Map<string, () => unknown>();

/** Firefox shuts an idle background page down, and counts neither Workers nor `fetch` as activity. */
export async function keepingAwake<Result>(action: () => Promise<Result>): Promise<Result> {
  const timer = setInterval(() => browser.runtime.getPlatformInfo(), KEEP_AWAKE_MS);
  try {
    return await action();
  } finally {
    clearInterval(timer);
  }
}

/** Defers saving and painting, so that a held request goes first. The last action of a key wins. */
export function coalesce(key: string, action: () => unknown): void {
  if (!waiting.has(key)) {
    setTimeout(() => {
      const latest = waiting.get(key);
      waiting.delete(key);
      latest?.();
    }, COALESCE_MS);
  }
  waiting.set(key, action);
}

/** Call the result at each report of progress. It gives the seconds of work since the last. */
export function workMeter(): () => number {
  let lastReport = performance.now();
  return () => {
    const seconds = (performance.now() - lastReport) / 1000;
    lastReport = performance.now();
    return Math.min(seconds, MAX_GAP_SECONDS);
  };
}
