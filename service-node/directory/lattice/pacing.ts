/**
 * How long after an update of the table the next may begin. Updates take a quarter of the thread's
 * time; more if the pause would pass `longestMs`, but never over half while queries are waiting.
 */
export function pauseAfter(updateMs: number, longestMs: number, queriesWait: boolean): number {
  const pause = Math.min(3 * updateMs, longestMs);
  return queriesWait ? Math.max(pause, updateMs) : pause;
}
