/** A gate's settings file: TOML with a key for each flag, and `[[rule]]` tables. */

import { METHODS } from 'node:http';
import { ConfigError, type Field, readTable, readToml } from '../../common/settings-file.js';
import { nearest } from '../../common/spelling.js';
import { wholeNumber } from '../../common/values.js';
import type { Rule } from '../rules.js';
import { parseRedisUrl } from '../store/redis-url.js';
import { type Given, keyOf, NAMES, oneOf, SETTINGS } from './schema.js';

const FIELDS = new Map<string, Field>(NAMES.map((name) => [keyOf(name), SETTINGS[name]]));
const RULE_FIELDS = new Map<string, Field>([
  ['path', { parse: rulePath }],
  ['methods', { parse: ruleMethods, isList: true }],
  ['token', { parse: oneOf(['exempt', 'required']) }],
  ['cost', { parse: wholeNumber(1, 1_000_000) }],
]);

/** Relative paths start from `base`. */
export function parseConfig(text: string, base: string): Given {
  return readToml(text, ({ rule = [], ...table }) => {
    const values = readTable(table, FIELDS, { base, alsoValid: ['rule'] });
    const named = NAMES.map((name) => [name, values[keyOf(name)]]);
    return {
      ...Object.fromEntries(named.filter(([, it]) => it !== undefined)),
      rules: rules(rule),
    };
  });
}

export function holdsPassword({ store }: Given): boolean {
  return store !== undefined && parseRedisUrl(store).password !== '';
}

function rules(tables: unknown): Rule[] {
  if (!Array.isArray(tables) || !tables.every(isTable)) {
    throw new ConfigError(['rule'], 'each rule must begin with [[rule]], in double brackets');
  }
  return tables.map((table, index) => {
    const trail = ['rule', index];
    const stray = Object.keys(table).find((key) => FIELDS.has(key));
    if (stray)
      throw new ConfigError([...trail, stray], `${stray} must come before the first [[rule]]`);
    const { path, ...terms } = readTable(table, RULE_FIELDS, { base: '', trail });
    if (typeof path === 'string') return { path, ...terms };
    throw new ConfigError(trail, 'this rule needs a path, such as path = "/search*"');
  });
}

function rulePath(text: string): string {
  if (/^\/[^*?#]*\*?$/.test(text) && /^[!-~]+$/.test(text)) return text;
  throw new Error('It must begin with /, be percent-encoded, and have no query; * may end it.');
}

function ruleMethods(text: string): string[] {
  return text.split(',').map((word) => {
    const method = word.trim().toUpperCase();
    if (METHODS.includes(method)) return method;
    throw new Error(`It must list HTTP methods. Did you mean "${nearest(method, METHODS)}"?`);
  });
}

function isTable(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
