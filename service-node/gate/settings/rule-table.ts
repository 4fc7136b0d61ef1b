/** Reads one `[[rule]]`. */

import { METHODS } from 'node:http';
import { ConfigError, type Fields, type Table } from '../../common/settings-file.js';
import * as parse from '../../common/values.js';
import { nearest } from '../../common/values.js';
import type { Rule } from '../rules.js';

export const RULE_FIELDS = {
  path: { parse: rulePath },
  methods: { parse: ruleMethods, isList: true },
  host: { parse: ruleHost },
  query: { parseEach: ruleParameter, joint: '=' },
  header: { parseEach: ruleHeader, joint: ': ' },
  token: { parse: parse.oneOf(['exempt', 'required'] as const) },
  cost: { parse: parse.wholeNumber(1, 1_000_000) },
} satisfies Fields;

/** The last two are what is left of a file that is not UTF-8. */
const UNREADABLE = /[\p{Cc}\p{Cs}\ufffd]/u;

export function readRule(table: Table): Rule {
  const rule = table.read(RULE_FIELDS, '');
  if ((rule.path ?? rule.host ?? rule.query ?? rule.header) !== undefined) return rule;
  const message = 'this rule needs a path, such as path = "/search*", or a host, query or header';
  throw new ConfigError(table.line, message);
}

/** Letters outside ASCII and spaces are percent-encoded, as a browser sends them. */
function rulePath(text: string): string {
  if (!/^[/*]/.test(text) || UNREADABLE.test(text)) {
    throw new Error('It must begin with / or *, and be in UTF-8.');
  }
  if (/[?#]/.test(text)) {
    throw new Error('It must have no ? or #. For a parameter, add query = "NAME=VALUE".');
  }
  return text.replace(/[^!-~]/gu, encodeURIComponent);
}

function ruleHost(text: string): string {
  if (/^(?:[\w*-][\w*.-]*|\[[\da-f:.*]+\])$/i.test(text)) return text;
  return parse.mustBe('one name in ASCII, such as "static.*", with no scheme, port or path');
}

function ruleParameter(text: string): string {
  if (text.includes('&')) {
    throw new Error('Give several parameters as a list, such as ["a=1", "b=2"], and a & as %26.');
  }
  if (/^[^=*?#]+(?:=|$)/.test(text) && !UNREADABLE.test(text)) return text;
  return parse.mustBe('"NAME=VALUE" or "NAME", in UTF-8, with no ? before it and no * in the name');
}

function ruleHeader(text: string): string {
  if (/^[\w!#$%&'+.^`|~-]+(?::|$)/.test(text) && !UNREADABLE.test(text)) return text;
  return parse.mustBe(
    '"Name: VALUE" or "Name", such as "User-Agent: git/*", with no * in the name',
  );
}

function ruleMethods(text: string): string[] {
  return text.split(',').map((word) => {
    const method = word.trim().toUpperCase();
    if (METHODS.includes(method)) return method;
    throw new Error(`It must list HTTP methods. Did you mean "${nearest(method, METHODS)}"?`);
  });
}
