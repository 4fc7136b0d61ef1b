import { lru } from 'tiny-lru';
import { escapeControls } from '../../sdk-ts/common/text.js';

/** Takes one line for the operator. Never give it a token, pass, circuit or URL. */
export type Log = (message: string) => void;

const QUIET_MS = 60_000;
const MAX_REMEMBERED = 100;

/** Says each thing at most once a minute, so that a flood cannot fill the disk. */
export function throttled(log: Log): Log {
  const saidAt = lru<number>(MAX_REMEMBERED);
  return (message) => {
    const now = performance.now();
    if (now - (saidAt.get(message) ?? -Infinity) < QUIET_MS) return;
    saidAt.set(message, now);
    log(message);
  };
}

/** The log on standard error. */
export function say(message: string): void {
  process.stderr.write(`postern: ${message.split('\n').map(escapeControls).join('\n')}\n`);
}
