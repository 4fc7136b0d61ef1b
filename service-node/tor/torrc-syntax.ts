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

const ESCAPED: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

/** Undefined unless `text` begins with a whole quoted string. */
export function unquote(text: string): { value: string; rest: string } | undefined {
  const [whole, inside = ''] = /^"((?:[^"\\]|\\.)*)"/s.exec(text) ?? [];
  if (whole === undefined) return undefined;
  // An escape stands for a byte: tor writes each one outside ASCII in octal.
  const bytes = Buffer.from(inside)
    .toString('latin1')
    .replace(/\\(?:([0-7]{1,3})|x([0-9a-f]{2})|(.))/gis, (_, octal, hex, other) => {
      if (other !== undefined) return ESCAPED[other] ?? other;
      return String.fromCharCode(Number.parseInt(octal ?? hex, octal ? 8 : 16));
    });
  return { value: Buffer.from(bytes, 'latin1').toString(), rest: text.slice(whole.length) };
}
