/** A rule's `query`. */

import { matchesAny, Wildcard } from '../wildcard.js';
import { before, decode, decodeFully, decodingsOf } from './escapes.js';
import { type Verdict, verdictOver } from './verdict.js';

/** Frameworks drop parameters past some count, and reading thousands would take milliseconds. */
const MAX_PARAMETERS = 200;
const MAX_NAMESAKES = 16;
/** The characters of all the ways to split one query. Only a long one that is also odd has more. */
const BUDGET = 20_000;
const SIMPLE_NAME = /^[\w-]*$/;
/** The escape of a letter, a digit, `-`, `.` or `_`. A site that does not decode sees another value. */
const NEEDLESS_ESCAPE = /%(?:2[de]|3\d|[46][1-9a-f]|[57][\da]|5f)/i;

class Parameter {
  readonly name: string;
  readonly value: string;
  /** The names that it could be taken to have. */
  readonly keys: readonly string[];
  #readings: string[] | undefined;
  #loose: string[] | undefined;

  constructor(text: string) {
    this.name = before(text, '=');
    this.value = text.slice(this.name.length + 1);
    this.keys = keysOf(this.name);
  }

  /** Its value after one decoding or more, and as far as C would read that. */
  get readings(): readonly string[] {
    if (this.#readings === undefined) {
      const decoded = decodingsOf(withSpaces(this.value));
      const all = decoded.length > 1 ? decoded.slice(1) : decoded;
      this.#readings = [...new Set([...all, ...all.map((it) => before(it, '\0'))])];
    }
    return this.#readings;
  }

  get loose(): readonly string[] {
    this.#loose ??= [...new Set([this.value, ...this.readings].map(loosened))];
    return this.#loose;
  }
}

/** Each way to split a query into parameters. Undefined if there are too many to read. */
export type AskedQuery = readonly (readonly Parameter[])[] | undefined;

export function queryOfTarget(target: string): AskedQuery {
  const path = before(target, '?');
  const query = target.slice(path.length + 1);
  const texts = [query, path.includes('#') ? '' : before(query, '#')];
  // A server that rewrites the decoded path, as with `?page=$1`, finds parameters in that too.
  const decoded = decodeFully(path);
  const smuggledAt = decoded.search(/[?&]/);
  if (smuggledAt !== -1) texts.push(decoded.slice(smuggledAt + 1));

  const splits = [...new Set(texts)].flatMap((text) =>
    (text.includes(';') ? ['&', /[&;]/] : ['&']).map((mark) =>
      text.split(mark, MAX_PARAMETERS + 1),
    ),
  );
  const distinct = [...new Set(splits.flat())];
  if (distinct.length > MAX_PARAMETERS || splits.some((it) => it.length > MAX_PARAMETERS)) return;
  if (distinct.reduce((sum, it) => sum + it.length, 0) > BUDGET) return;
  const parameters = new Map(distinct.map((it) => [it, new Parameter(it)]));
  return splits.map((split) => split.flatMap((it) => parameters.get(it) ?? []));
}

/** `text` is `NAME=VALUE`, or a name alone. Either may be escaped as in a URL. */
export function queryCondition(text: string): (query: AskedQuery) => Verdict {
  const written = before(text, '=');
  const name = decode(withSpaces(written));
  const [key = ''] = keysOf(written);
  const value = text.includes('=') ? text.slice(written.length + 1) : '*';
  const asWritten = new Wildcard(value);
  const spells = [decode, (it: string) => decode(withSpaces(it)), decodeFully];
  const distinct = new Map(spells.map((spell) => [spell(value), spell])).values();
  const strict = Array.from(distinct, (spell) => new Wildcard(value, spell));
  const loose = new Wildcard(value, (it) => withSpaces(decode(it)).toLowerCase());

  const isSure = (it: Parameter): boolean =>
    (it.name === written || (!SIMPLE_NAME.test(name) && decode(withSpaces(it.name)) === name)) &&
    it.readings.every((reading) => matchesAny(strict, reading)) &&
    (asWritten.matches(it.value) || !NEEDLESS_ESCAPE.test(it.value));

  /** Of several with one name, a site takes the first, the last, or all joined by commas. */
  const judge = (parameters: readonly Parameter[]): Verdict => {
    const named = parameters.filter((it) => it.keys.includes(key));
    if (named.length === 0) return 'none';
    if (named.length > MAX_NAMESAKES) return 'some';
    const joined = named.length === 1 ? [] : [named.map((it) => it.readings[0]).join(',')];
    if (named.every(isSure) && joined.every((it) => matchesAny(strict, it))) return 'all';
    const mayBe = (it: string): boolean => loose.matches(it) || loose.matches(it.trim());
    const holds = named.some((it) => it.loose.some(mayBe)) || joined.map(loosened).some(mayBe);
    return holds ? 'some' : 'none';
  };
  return (query) => (query === undefined ? 'some' : verdictOver(query, judge));
}

/** ASP.NET ignores case, PHP reads `a.b` and `a b` as `a_b`, and many take `a[]` or `[a]` for `a`. */
function keysOf(name: string): string[] {
  if (SIMPLE_NAME.test(name)) return [name.toLowerCase()];
  const whole = loosened(before(decodeFully(name), '\0')).replace(/^[\s?]+/, '');
  const stem = /[^[\]]+/.exec(whole)?.[0].trim() ?? '';
  return [whole, stem].map((it) => swapped(it, ' .[', '_'));
}

function loosened(text: string): string {
  return withSpaces(text).toLowerCase();
}

function withSpaces(text: string): string {
  return swapped(text, '+', ' ');
}

/** For ASCII marks. Thousands of matches would make `replace` many times slower than this. */
function swapped(text: string, marks: string, other: string): string {
  if (text.length < 32)
    return Array.from(marks).reduce((it, mark) => it.replaceAll(mark, other), text);
  let bytes: Buffer | undefined;
  const to = other.charCodeAt(0);
  for (const mark of marks) {
    if (!text.includes(mark)) continue;
    bytes ??= Buffer.from(text);
    const from = mark.charCodeAt(0);
    for (let at = 0; at < bytes.length; at++) if (bytes[at] === from) bytes[at] = to;
  }
  return bytes?.toString() ?? text;
}
