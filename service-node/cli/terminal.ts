/** Results go to stdout; everything in this file that speaks goes to stderr. */

import type { Progress, WorkOptions } from '../../sdk-ts/equix/prove.js';

/** Escapes all but printable ASCII, in the way of JSON. */
export function printable(text: string): string {
  return text.replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Escapes only what could steer a terminal, so that a name in any script stays readable. */
export function withoutControls(line: string): string {
  return line.replace(/(?!\t)\p{C}/gu, printable);
}

export function dateOf(unixSeconds: number): string {
  return new Date(unixSeconds * 1000).toISOString().replace('.000', '');
}

export function say(message: string): void {
  process.stderr.write(`postern: ${message.split('\n').map(withoutControls).join('\n')}\n`);
}

/** A line that updates itself on a terminal, and a single line elsewhere. */
export function reportWork(): WorkOptions {
  let announced = false;
  const onProgress = ({ fraction, secondsLeft }: Progress): void => {
    if (process.stderr.isTTY) {
      const left = secondsLeft === undefined ? '' : `, about ${Math.ceil(secondsLeft)} s left`;
      const line = fraction < 1 ? `postern: solving, ${Math.floor(fraction * 100)}%${left}` : '';
      // The cursor goes back to the start, so that whatever comes next overwrites the line.
      process.stderr.write(`\x1b[K${line}\r`);
    } else if (!announced) {
      announced = true;
      say('solving the puzzle');
    }
  };
  return { onProgress };
}

/** Aborts at the first SIGINT or SIGTERM. Later ones are ignored, since npm passes Ctrl-C on too. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => controller.abort());
  return controller.signal;
}

export function untilStopped(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    signal.addEventListener('abort', () => resolve());
  });
}
