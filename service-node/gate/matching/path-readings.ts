/**
 * Every path that some site could take a path for. A proxy, a server and a framework each rewrite it
 * in turn, so the steps are tried in every order, and as often as they change anything.
 */

import { before, decode } from './escapes.js';

/** Reading a longer one in every way would take milliseconds, before any challenge or rate limit. */
const MAX_LENGTH = 1024;
/** The characters that the steps may write for one path. Each result counts as somewhat longer. */
const BUDGET = 20_000;
const OVERHEAD = 24;

/** A path without any of these has one reading. */
const UNUSUAL = /[^!-~]|[%\\;?#]|\/\/|\.(?:\/|$)/;
const DOT_SEGMENT = /\/\.\.?(?:\/|$)/;
const PADDED_SEGMENT = /[^./]\.+(?:\/|$)|\.{3}(?:\/|$)|\s(?:\/|$)|\/\s/;
const OLD_ESCAPE = /%u([0-9a-f]{4})|(?:%c([01])|%(?:e0|f0%80)%8([01]))%([89ab][0-9a-f])/gi;

const STEPS: readonly ((path: string) => string)[] = [
  decode,
  decodeOldEscapes,
  // Once decoded, each of these ends the path for some parser.
  ...['?', '#', ';', '\0', '\r', '\n'].map((mark) => (path: string) => before(path, mark)),
  (path) => path.replace(/;[^/]*/g, ''),
  (path) => path.replace(/\\/g, '/'),
  (path) => path.replace(/\/{2,}/g, '/'),
  // URL parsers skip these, and take the `a` of `//a/b` for a host.
  (path) => path.replace(/[\t\r\n]+/g, ''),
  (path) => path.replace(/^[/\\]{2,}[^/\\]*[/\\]?/, '/'),
  (path) => (/[^ -~]/.test(path) ? path.normalize('NFKC') : path),
  resolveDots,
  trimSegments,
];

/** The first is the path itself. Undefined if it is too long, or has too many to list. */
export function readingsOfPath(path: string): string[] | undefined {
  if (path.length > MAX_LENGTH) return undefined;
  // The target of `OPTIONS *`.
  if (path === '*') return [path, '/'];
  if (!UNUSUAL.test(path)) return [path];
  const readings = new Set([path]);
  let left = BUDGET;
  // A set's iterator also visits what is added on the way.
  for (const reading of readings) {
    for (const step of STEPS) {
      const next = step(reading);
      if (next === reading) continue;
      left -= next.length + OVERHEAD;
      if (left < 0) return undefined;
      readings.add(next);
    }
  }
  return [...readings];
}

/** IIS's `%u002e`, and UTF-8 that is longer than it may be, such as `%c0%ae`. */
function decodeOldEscapes(path: string): string {
  return path.replace(OLD_ESCAPE, (_, unit?: string, two?: string, more?: string, low = '') => {
    if (unit !== undefined) return String.fromCharCode(Number.parseInt(unit, 16));
    return String.fromCharCode((Number(two ?? more) << 6) | (Number.parseInt(low, 16) & 0x3f));
  });
}

/** Here `..` undoes an empty segment, as in a URL. File systems merge slashes first. */
function resolveDots(path: string): string {
  if (!DOT_SEGMENT.test(path)) return path;
  const kept: string[] = [];
  for (const segment of path.split('/').slice(1)) {
    if (segment === '..') kept.pop();
    else if (segment !== '.') kept.push(segment);
  }
  return `/${kept.join('/')}`;
}

/** Windows ignores dots and spaces at the end of a name, and some routers trim each segment. */
function trimSegments(path: string): string {
  return PADDED_SEGMENT.test(path) ? path.split('/').map(trimSegment).join('/') : path;
}

function trimSegment(padded: string): string {
  const segment = padded.trim();
  if (segment === '.' || segment === '..') return segment;
  let end = segment.length;
  while (end > 0 && (segment[end - 1] === '.' || segment[end - 1] === ' ')) end--;
  return segment.slice(0, end);
}
