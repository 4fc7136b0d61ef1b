/** Makes a stranger's text safe for a terminal, a log or a header, and times fit to show. */

/** Drops all but printable ASCII, and cuts the rest short. For quoting in a message. */
export function asciiExcerpt(text: string, maxLength = 200): string {
  return text.replace(/[^ -~]/g, '').slice(0, maxLength);
}

/** Escapes all but printable ASCII, as JSON does. */
export function escapeNonAscii(text: string): string {
  return text.replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Escapes only what could steer a terminal, so that a name in any script stays readable. */
export function escapeControls(line: string): string {
  return line.replace(/(?!\t)\p{C}/gu, escapeNonAscii);
}

/** As `2026-01-31T12:00:00Z`. A site can sign a time that no `Date` holds. */
export function isoTime(unixSeconds: number): string {
  return new Date(unixSeconds * 1000).toJSON()?.replace('.000', '') ?? String(unixSeconds);
}

/** As `2026-01-31 12:00 UTC`. */
export function utcMinute(unixSeconds: number): string {
  return isoTime(unixSeconds).replace(/T(.{5}).*/, ' $1 UTC');
}
