/** Reads `[members]`. */

import { ConfigError, type Fields, type Table } from '../../common/settings-file.js';
import { mustBe } from '../../common/values.js';

/** It has one of `header`, `json` and `text`, which say where the answer names the member. */
export interface MembersSettings {
  /** The names of the login's cookies, with `*` for any text. */
  cookie: string[];
  path: string;
  header?: string | undefined;
  json?: string | undefined;
  text?: string | undefined;
}

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

const matching =
  (pattern: RegExp, what: string) =>
  (text: string): string =>
    pattern.test(text) ? text : mustBe(what);

function cookieNames(text: string): string[] {
  const name = matching(TOKEN, 'the name of a cookie, or a list of them, with no value');
  return text.split(',').map((it) => name(it.trim()));
}

function target(text: string): string {
  const path = matching(
    /^\/[^#\p{Cc}\p{Cs}]*$/u,
    'a path that begins with /, such as "/api/me"',
  )(text);
  return path.replace(/[^!-~]/gu, encodeURIComponent);
}

const FIELDS = {
  cookie: { parse: cookieNames, isList: true },
  path: { parse: target },
  header: { parse: (text) => matching(TOKEN, 'the name of a header')(text).toLowerCase() },
  json: { parse: matching(/^[^.]+(\.[^.]+)*$/, 'keys with dots between them, such as "user.id"') },
  text: {
    parse: matching(
      /^[^*]+\*[^*]+$/,
      `the text around the name, with one * for it, such as 'data-user="*"'`,
    ),
  },
} satisfies Fields;

export function readMembers(table: Table): MembersSettings {
  const { cookie, path, ...where } = table.read(FIELDS, '');
  const fail = (what: string): never => {
    throw new ConfigError(table.line, `[members] needs ${what}`);
  };
  if (cookie === undefined)
    return fail('the name of the login\'s cookie, such as cookie = "session"');
  if (path === undefined)
    return fail('a path that says who is logged in, such as path = "/api/me"');
  if (Object.keys(where).length !== 1)
    return fail('exactly one of header, json and text, to find the name');
  return { cookie, path, ...where };
}
