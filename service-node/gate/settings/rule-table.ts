/** Reads one `[[rule]]`. */

import { METHODS } from 'node:http';
import { ConfigError, type Fields, type Table } from '../../common/settings-file.js';
import * as parse from '../../common/values.js';
import { nearest } from '../../common/values.js';
import type { Rule } from '../rules.js';

export const RULE_FIELDS = {
  path: { parse: rulePath },
  methods: { parse: ruleMethods, isList: true },
  token: { parse: parse.oneOf(['exempt', 'required'] as const) },
  cost: { parse: parse.wholeNumber(1, 1_000_000) },
} satisfies Fields;

export function readRule(table: Table): Rule {
  const { path, ...options } = table.read(RULE_FIELDS, '');
  if (path !== undefined) return { path, ...options };
  throw new ConfigError(table.line, 'this rule needs a path, such as path = "/search*"');
}

/** Letters outside ASCII and spaces are percent-encoded, as a browser sends them. */
function rulePath(text: string): string {
  if (/^\/[^*?#\p{Cc}\p{Cs}\ufffd]*\*?$/u.test(text))
    return text.replace(/[^!-~]/gu, encodeURIComponent);
  throw new Error('It must begin with /, be in UTF-8, and have no query; * may end it.');
}

function ruleMethods(text: string): string[] {
  return text.split(',').map((word) => {
    const method = word.trim().toUpperCase();
    if (METHODS.includes(method)) return method;
    throw new Error(`It must list HTTP methods. Did you mean "${nearest(method, METHODS)}"?`);
  });
}
