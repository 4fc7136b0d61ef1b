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
