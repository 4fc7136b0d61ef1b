/** The grammar of `WWW-Authenticate` and `Authorization` (RFC 9110, section 11). */

export interface AuthItem {
  /** In lower case, as are the names of the parameters. */
  scheme: string;
  parameters: Map<string, string>;
}

const NAME = "[\\w!#$%&'*+.^`|~-]+";
// A bare value may not hold "=", but common Privacy Pass clients send padded base64 that way.
const PARAMETER = new RegExp(
  `(${NAME})[ \\t]*=[ \\t]*(?:"((?:[^"\\\\]|\\\\.)*)"|([^\\s,"=][^\\s,"]*))`,
  'y',
);
const SCHEME = new RegExp(`(${NAME})(?:[ \\t]+[\\w.~+/-]+=*(?=[ \\t]*(?:,|$)))?`, 'y');
const SEPARATORS = /[\s,]*/y;

/** Reads as far as the header makes sense. Of a repeated parameter, the first counts. */
export function parseAuthHeader(header: string): AuthItem[] {
  const items: AuthItem[] = [];
  let position = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = position;
    const match = pattern.exec(header);
    if (match) position = pattern.lastIndex;
    return match;
  };

  for (;;) {
    take(SEPARATORS);
    const [, name, quoted, bare] = take(PARAMETER) ?? [];
    if (name !== undefined) {
      const parameters = items.at(-1)?.parameters;
      if (parameters?.has(name.toLowerCase()) === false) {
        parameters.set(name.toLowerCase(), bare ?? quoted?.replace(/\\(.)/g, '$1') ?? '');
      }
      continue;
    }
    const [, scheme] = take(SCHEME) ?? [];
    if (scheme === undefined) return items;
    items.push({ scheme: scheme.toLowerCase(), parameters: new Map() });
  }
}
