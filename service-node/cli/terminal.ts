/** Results go to stdout, and progress to stderr. */

import { escapeNonAscii } from '../../sdk-ts/common/text.js';
import type { Progress, WorkOptions } from '../../sdk-ts/equix/prove.js';
import { say } from '../common/log.js';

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

export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${line}\n`).join(''));
}

/** Strangers may have written parts of it. */
export function printEscaped(lines: string[]): void {
  print(...lines.map(escapeNonAscii));
}

export function jsonLines(value: unknown): string[] {
  return JSON.stringify(value, null, 2).split('\n');
}
