import { TorError } from './errors.js';

export function torrcText(lines: string[]): string {
  // Tor ends a line at LF, and joins it to the next after a backslash.
  if (lines.some((line) => /\p{Cc}|\\$/u.test(line))) {
    throw new TorError('tor_bad_input', 'a tor setting or path holds a control character');
  }
  return `${lines.join('\n')}\n`;
}

export function quote(value: string): string {
  return `"${value.replace(/["\\]/g, '\\$&')}"`;
}
