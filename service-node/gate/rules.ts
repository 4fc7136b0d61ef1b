/** The operator's rules. The first that matches decides. */

import { Asked, type Conditions, Matcher } from './matching/matcher.js';

export interface Rule extends Conditions {
  /** `exempt` is never challenged. `required` is challenged on a calm day too. */
  token?: 'exempt' | 'required' | undefined;
  /** How many of a pass's requests it counts as. */
  cost?: number | undefined;
}

export type RuleOptions = Pick<Rule, 'token' | 'cost'>;

const USUAL: RuleOptions = {};
/** A reload brings a new list. */
const compiled = new WeakMap<readonly Rule[], readonly Matcher<Rule>[]>();

export function matchersOf(rules: readonly Rule[]): readonly Matcher<Rule>[] {
  let matchers = compiled.get(rules);
  if (matchers === undefined) {
    matchers = rules.map((rule) => new Matcher(rule));
    compiled.set(rules, matchers);
  }
  return matchers;
}

/**
 * The site may read a request in more ways than we do. So an exemption must match every reading, and
 * any other rule holds if it matches one. The readings that it leaves go on to the later rules.
 */
export function ruleOptionsFor(
  rules: readonly Rule[],
  method: string,
  target: string,
  rawHeaders: readonly string[] = [],
): RuleOptions {
  if (rules.length === 0) return USUAL;
  const asked = new Asked(method, target, rawHeaders);
  const matchers = matchersOf(rules).filter((it) => it.isForMethod(asked));
  let undecided = asked.path()?.loose;
  if (undecided === undefined) return optionsForAnyPath(matchers, asked);

  const rivals: Rule[] = [];
  /** They match only if the script ignores what follows its name. */
  let areRivalsForScript = true;
  for (const matcher of matchers) {
    const { rule, path } = matcher;
    if (rule.token === 'exempt') {
      const isFirst = rivals.length === 0 || (areRivalsForScript && path?.hasPathInfo);
      if (isFirst && exempts(matcher, asked)) return rule;
      continue;
    }
    const mayMatch = path === undefined || undecided.some((it) => path.mayMatch(it));
    const verdict = mayMatch ? matcher.verdictOn(asked) : 'none';
    if (verdict === 'none') continue;
    rivals.push(rule);
    if (!path || undecided.some((it) => path.matchesWhole(it))) areRivalsForScript = false;
    // A cheap rule that may not be what the site sees must not hide a costly one.
    if (verdict === 'all' && (!path?.hasTail || matcher.matchesEveryPath(asked)))
      undecided = path ? undecided.filter((it) => !path.matchesWhole(it)) : [];
    if (undecided.length === 0) break;
  }
  return rivals.length > 1 ? strictestOf(rivals) : (rivals[0] ?? USUAL);
}

function exempts(matcher: Matcher<Rule>, asked: Asked): boolean {
  return matcher.matchesEveryPath(asked) && matcher.verdictOn(asked) === 'all';
}

/** A path that cannot be read could be that of any rule. */
function optionsForAnyPath(matchers: readonly Matcher<Rule>[], asked: Asked): RuleOptions {
  const possible: Rule[] = [];
  for (const matcher of matchers) {
    const verdict = matcher.verdictOn(asked);
    if (verdict === 'none') continue;
    possible.push(matcher.rule);
    if (verdict === 'some' || matcher.path !== undefined) continue;
    if (possible.every(({ token }) => token === 'exempt')) return matcher.rule;
    if (matcher.rule.token !== 'exempt') break;
  }
  return strictestOf(possible);
}

function strictestOf(rules: readonly Rule[]): RuleOptions {
  return {
    token: rules.some(({ token }) => token === 'required') ? 'required' : undefined,
    cost: Math.max(1, ...rules.map(({ cost = 1 }) => cost)),
  };
}
