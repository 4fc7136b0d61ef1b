/** What a rule asks of a request, made ready once to be tried on many. */

import { pathOf } from '../../common/http/request.js';
import { AskedHeaders, headerCondition } from './headers.js';
import { hostCondition, hostsOf } from './host.js';
import { AskedPath, PathPattern } from './path.js';
import { type AskedQuery, queryCondition, queryOfTarget } from './query.js';
import type { Verdict } from './verdict.js';

/** One, a list, or values by name. All of them must match. */
export type Patterns = string | readonly string[] | Readonly<Record<string, string>>;

/** In each pattern, `*` stands for any text. */
export interface Conditions {
  /** The query plays no part. By default, any. */
  path?: string | undefined;
  /** In upper case. By default, all. */
  methods?: readonly string[] | undefined;
  /** The name in the `Host` header, without its port. */
  host?: string | undefined;
  /** `NAME=VALUE`, or a name alone. */
  query?: Patterns | undefined;
  /** `Name: VALUE`, or a name alone. */
  header?: Patterns | undefined;
}

/** A request, each part of which is read when a rule first asks about it. */
export class Asked {
  readonly method: string;
  readonly headers: AskedHeaders;
  readonly path: () => AskedPath | undefined;
  readonly query: () => AskedQuery;
  readonly hosts: () => string[];

  constructor(method: string, target: string, rawHeaders: readonly string[]) {
    this.method = method;
    this.headers = new AskedHeaders(rawHeaders);
    this.path = once(() => AskedPath.of(pathOf(target)));
    this.query = once(() => queryOfTarget(target));
    this.hosts = once(() => hostsOf(target, this.headers));
  }
}

export class Matcher<Rule extends Conditions> {
  readonly rule: Rule;
  readonly path: PathPattern | undefined;
  readonly #others: ((asked: Asked) => Verdict)[] = [];

  constructor(rule: Rule) {
    this.rule = rule;
    this.path = rule.path === undefined ? undefined : new PathPattern(rule.path);
    for (const holds of listOf(rule.host, '').map(hostCondition)) {
      this.#others.push((asked) => holds(asked.hosts()));
    }
    for (const holds of listOf(rule.header, ': ').map(headerCondition)) {
      this.#others.push((asked) => holds(asked.headers));
    }
    for (const holds of listOf(rule.query, '=').map(queryCondition)) {
      this.#others.push((asked) => holds(asked.query()));
    }
  }

  /** A site does the same work for HEAD as for GET. */
  isForMethod({ method }: Asked): boolean {
    const { methods } = this.rule;
    return methods?.some((it) => it === method || (it === 'GET' && method === 'HEAD')) ?? true;
  }

  /** On the host, the headers and the query. */
  verdictOn(asked: Asked): Verdict {
    let worst: Verdict = 'all';
    for (const judge of this.#others) {
      const verdict = judge(asked);
      if (verdict === 'none') return verdict;
      if (verdict === 'some') worst = verdict;
    }
    return worst;
  }

  matchesEveryPath(asked: Asked): boolean {
    if (this.path === undefined) return true;
    const path = asked.path();
    return path !== undefined && this.path.matchesEvery(path);
  }
}

function listOf(patterns: Patterns | undefined, joint: string): readonly string[] {
  if (typeof patterns !== 'object') return patterns === undefined ? [] : [patterns];
  return Array.isArray(patterns) ? patterns : Object.entries(patterns).map((it) => it.join(joint));
}

function once<Value>(make: () => Value): () => Value {
  let made: [Value] | undefined;
  return () => {
    made ??= [make()];
    return made[0];
  };
}
