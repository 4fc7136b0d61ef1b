/** Takes one line for the operator. Never give it a token, pass, circuit or URL. */
export type Log = (message: string) => void;

const QUIET_MS = 60_000;
const MAX_REMEMBERED = 100;

/** Says each thing at most once a minute, so that a flood cannot fill the disk. */
export function throttled(log: Log): Log {
  const saidAt = new Map<string, number>();
  return (message) => {
    const now = performance.now();
    if (now - (saidAt.get(message) ?? -Infinity) < QUIET_MS) return;
    if (saidAt.size >= MAX_REMEMBERED) saidAt.clear();
    saidAt.set(message, now);
    log(message);
  };
}
