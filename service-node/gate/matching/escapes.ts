/** Percent-decoding that never throws, and costs the same for any text of one length. */

/** Sites differ in how many times they decode. */
const ROUNDS = 3;
const PERCENT = 0x25;
const DIGITS = Int8Array.from({ length: 256 }, (_, byte) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(byte).toLowerCase()),
);

/** A `%` that begins no escape stays. */
export function decode(text: string): string {
  if (!text.includes('%')) return text;
  const bytes = Buffer.from(text);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] ?? 0;
    const escaped = byte === PERCENT ? (digitAt(bytes, at + 1) << 4) | digitAt(bytes, at + 2) : -1;
    bytes[length++] = escaped < 0 ? byte : escaped;
    if (escaped >= 0) at += 2;
  }
  return bytes.toString('utf8', 0, length);
}

function digitAt(bytes: Uint8Array, at: number): number {
  return at < bytes.length ? (DIGITS[bytes[at] ?? 0] ?? -1) : -1;
}

/** The text, and what each further decoding makes of it. */
export function decodingsOf(text: string): string[] {
  const all = [text];
  for (let last = text; all.length <= ROUNDS; ) {
    const next = decode(last);
    if (next === last) break;
    all.push(next);
    last = next;
  }
  return all;
}

export function decodeFully(text: string): string {
  return text.includes('%') ? (decodingsOf(text).at(-1) ?? text) : text;
}

export function before(text: string, mark: string): string {
  const at = text.indexOf(mark);
  return at === -1 ? text : text.slice(0, at);
}
