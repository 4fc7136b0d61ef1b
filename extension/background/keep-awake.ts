/** Firefox shuts an idle background page down, and counts neither Workers nor `fetch` as activity. */

const INTERVAL_MS = 1000;

export async function keepingAwake<Result>(action: () => Promise<Result>): Promise<Result> {
  const timer = setInterval(() => browser.runtime.getPlatformInfo(), INTERVAL_MS);
  try {
    return await action();
  } finally {
    clearInterval(timer);
  }
}
