/** A rule's `path`. */

import { matchesAny, Wildcard } from '../wildcard.js';
import { before, decode } from './escapes.js';
import { readingsOfPath } from './path-readings.js';

/** Two dots as a segment, with whatever a site might drop around them. */
const CLIMBS = /[/\\][\p{Cc}\s+\ufffd]*\.[\p{Cc}\s+\ufffd]*\.[\p{Cc}\s+\ufffd.]*(?:[/\\]|$)/u;
const BREAKS_A_LINE = /[\0\t\r\n]/;
/** No client needs these, and a site may take what follows `//` for a path from its root. */
const NEEDLESS = /\/\/|%[01][0-9a-f]/i;
/** A server runs such a file whatever follows its name, and hands it the rest as PATH_INFO. */
const SCRIPT = /(?:\.(?:php\d?|phtml|f?cgi|aspx?|as[hm]x|jspx?|cfm|shtml)|\/cgi-bin\/[^/]+)(?=\/)/i;

/** A request's path, read once for all rules. */
export class AskedPath {
  /** The first is as it was sent. */
  readonly readings: readonly string[];
  #loose: string[] | undefined;
  #mayLeave: boolean | undefined;

  /** Undefined if it cannot be read in every way. */
  static of(path: string): AskedPath | undefined {
    const readings = readingsOfPath(path);
    return readings && new AskedPath(readings);
  }

  private constructor(readings: readonly string[]) {
    this.readings = readings;
  }

  /** The readings for a site that minds neither case nor a final slash. */
  get loose(): readonly string[] {
    this.#loose ??= [...new Set(this.readings.flatMap(loosened))];
    return this.#loose;
  }

  /** Sites disagree on what a segment is, so no `..` is trusted to stay where it seems to. */
  get mayLeave(): boolean {
    this.#mayLeave ??=
      NEEDLESS.test(this.readings[0] ?? '') ||
      this.readings.some((it) => CLIMBS.test(it) || BREAKS_A_LINE.test(it));
    return this.#mayLeave;
  }
}

export class PathPattern {
  /** Whether something follows a `*`. A visitor can often add that to the path of another page. */
  readonly hasTail: boolean;
  /** Whether it goes on past the name of a script, and so says that the script reads the rest. */
  readonly hasPathInfo: boolean;
  readonly #asWritten: Wildcard;
  /** What the readings of a path that matches must come to, as the pattern's own escapes are read. */
  readonly #strict: readonly Wildcard[];
  readonly #loose: readonly Wildcard[];

  constructor(pattern: string) {
    this.hasTail = /\*[^*]/.test(pattern);
    this.hasPathInfo = SCRIPT.test(pattern);
    this.#asWritten = new Wildcard(pattern);
    // An escaped star must not become a wildcard, so it goes through the steps as a spare character.
    const readings = readingsOfPath(pattern.replace(/%(?:25)*2a/gi, '\ue000')) ?? [];
    const spellings = new Set([...readings, ...readings.map(headOf)]);
    const withStars = (literal: string): string => literal.replaceAll('\ue000', '*');
    this.#strict = [this.#asWritten, ...Array.from(spellings, (it) => new Wildcard(it, withStars))];
    const spells = [String, decode, (literal: string) => decode(literal).normalize('NFKC')];
    const distinct = new Map(spells.map((spell) => [spell(pattern), spell])).values();
    this.#loose = Array.from(
      distinct,
      (spell) => new Wildcard(pattern, (literal) => spell(literal).toLowerCase()),
    );
  }

  /** Whether a site could take this one of a path's loose readings for the pattern. */
  mayMatch(reading: string): boolean {
    const head = headOf(reading);
    return this.matchesWhole(reading) || (head !== reading && this.matchesWhole(head));
  }

  /** The same for a site that reads it to its end. */
  matchesWhole(reading: string): boolean {
    return matchesAny(this.#loose, reading) || matchesAny(this.#loose, `${reading}/`);
  }

  matchesEvery(path: AskedPath): boolean {
    if (!this.#asWritten.matches(path.readings[0] ?? '') || path.mayLeave) return false;
    return path.readings.every(
      (it) =>
        matchesAny(this.#strict, it) && (!this.hasTail || matchesAny(this.#strict, headOf(it))),
    );
  }
}

function loosened(reading: string): string[] {
  const lower = reading.toLowerCase();
  return lower.length > 1 && lower.endsWith('/') ? [lower, lower.slice(0, -1)] : [lower];
}

/** What may pick the page, whatever follows. After a rewrite such as `?page=$1`, a `&` ends the path. */
function headOf(path: string): string {
  const found = SCRIPT.exec(path);
  return before(found === null ? path : path.slice(0, found.index + found[0].length), '&');
}
