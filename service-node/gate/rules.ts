/** The operator's rules by path and method. The first that matches decides. */

import { pathOf } from '../common/http/request.js';

export interface Rule {
  /** A whole path, or its beginning followed by `*`. The query plays no part. */
  path: string;
  /** In upper case. By default, all. */
  methods?: readonly string[] | undefined;
  /** `exempt` is never challenged. `required` is challenged on a calm day too. */
  token?: 'exempt' | 'required' | undefined;
  /** How many of a pass's requests it counts as. */
  cost?: number | undefined;
}

export type RuleOptions = Pick<Rule, 'token' | 'cost'>;

const USUAL: RuleOptions = {};
/** Sites differ in how many times they decode. */
export const DECODINGS = 3;
/** Reading a longer one in every way would take milliseconds, before any challenge or rate limit. */
export const MAX_READ_PATH = 1024;
/** Nothing that any site could read as another path. A stray `%` is an escape once decoded. */
const PLAIN =
  /^(?!.*(?:\/\/|\/\.\.?(?:\/|$)|%(?:2[35ef]|3[bf]|5c|[01].|(?![0-9a-f]{2}))))[^\\;#]*$/i;

/**
 * The site may read a path in more ways than we do. So an exemption needs the plain spelling, and
 * any other rule holds for every spelling that could mean its path.
 */
export function ruleOptionsFor(
  rules: readonly Rule[],
  method: string,
  target: string,
): RuleOptions {
  if (rules.length === 0) return USUAL;
  const path = pathOf(target);
  const forMethod = rules.filter((rule) => isForMethod(rule, method));
  if (path.length > MAX_READ_PATH) return strictestOf(forMethod);
  const readings = readingsOfPath(path);
  const guarding = forMethod.filter(({ token }) => token !== 'exempt');
  const loose = guarding.map((rule) => decode(rule.path).toLowerCase());
  const ruleFor = (reading: string): Rule | undefined =>
    guarding[loose.findIndex((it) => matches(it, reading) || matches(it, `${reading}/`))];
  const found = new Set(readings.map(ruleFor));
  const applying = forMethod.filter((rule) =>
    rule.token === 'exempt' ? PLAIN.test(path) && matches(rule.path, path) : found.has(rule),
  );
  if (applying[0]?.token === 'exempt') return applying[0];
  // Readings can lead to different rules, as `/cheap/../costly` does.
  const rivals = applying.filter((rule) => found.has(rule));
  return rivals.length > 1 ? strictestOf(rivals) : (rivals[0] ?? USUAL);
}

/** A site does the same work for HEAD as for GET. */
export function isForMethod({ methods }: Rule, method: string): boolean {
  return methods?.some((it) => it === method || (it === 'GET' && method === 'HEAD')) ?? true;
}

/** Every path, in lower case, that some site could take this one for. */
export function readingsOfPath(path: string): string[] {
  // A site that calls `new URL(target, base)` takes the `a` of `//a/b` for a host.
  const withoutHost = path.replace(/^[/\\]{2,}[^/\\#]*/, '');
  const parsed = [path, withoutHost].flatMap((it) => [it, it.replace(/#.*/s, '')]);
  return [...new Set(parsed)].flatMap(readingsOf);
}

function strictestOf(rules: readonly Rule[]): RuleOptions {
  return {
    token: rules.some(({ token }) => token === 'required') ? 'required' : undefined,
    cost: Math.max(1, ...rules.map(({ cost = 1 }) => cost)),
  };
}

export function matches(pattern: string, path: string): boolean {
  return pattern.endsWith('*') ? path.startsWith(pattern.slice(0, -1)) : path === pattern;
}

function readingsOf(path: string): string[] {
  const spellings = [path];
  for (let round = 0; round < DECODINGS; round++) spellings.push(decode(spellings.at(-1) ?? ''));
  return [...new Set(spellings)].flatMap((spelling) => {
    const segments = spelling.toLowerCase().split(/[/\\]/);
    const bare = segments.map((segment) => segment.replace(/;.*/s, ''));
    return [spelling.toLowerCase(), resolve(segments), resolve(bare), resolve(segments, true)];
  });
}

/** URL parsers let `..` undo an empty segment, where file systems skip those. */
function resolve(segments: string[], countEmpty = false): string {
  const kept: string[] = [];
  for (const segment of segments.slice(1)) {
    if (segment === '..') kept.pop();
    else if (segment !== '.' && (countEmpty || segment !== '')) kept.push(segment);
  }
  return `/${kept.filter((segment) => segment !== '').join('/')}`;
}

function decode(text: string): string {
  const bytes = Buffer.from(text).toString('latin1');
  const decoded = bytes.replace(/%([0-9a-f]{2})/gi, (_, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  return Buffer.from(decoded, 'latin1').toString();
}
