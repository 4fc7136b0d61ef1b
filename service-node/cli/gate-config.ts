/** The settings file: TOML with a key for each flag, and `[[rule]]` tables. */

import { METHODS } from 'node:http';
import { parse, TomlError } from 'smol-toml';
import { messageOf } from '../../sdk-ts/errors.js';
import type { Rule } from '../gate/rules.js';
import { wholeNumber } from './arguments.js';
import { type Given, keyOf, NAMES, oneOf, SETTINGS, type Setting } from './gate-settings.js';
import { nearest } from './spelling.js';

/** The way from the top of the file to a value. */
type Trail = (string | number)[];
type Field = Pick<Setting, 'parse' | 'isList'>;

const FIELDS = new Map<string, Field>(NAMES.map((name) => [keyOf(name), SETTINGS[name]]));
const RULE_FIELDS = new Map<string, Field>([
  ['path', { parse: rulePath }],
  ['methods', { parse: ruleMethods, isList: true }],
  ['token', { parse: oneOf(['exempt', 'required']) }],
  ['cost', { parse: wholeNumber(1, 1_000_000) }],
]);

class Mistake extends Error {
  constructor(
    readonly trail: Trail,
    message: string,
  ) {
    super(message);
  }
}

/** Relative paths start from `base`. Errors give the line but never quote it: it may hold a password. */
export function parseConfig(text: string, base: string): Given {
  try {
    const { rule = [], ...table } = parse(text);
    const values = readTable(table, FIELDS, [], base);
    const named = NAMES.map((name) => [name, values[keyOf(name)]]);
    return {
      ...Object.fromEntries(named.filter(([, it]) => it !== undefined)),
      rules: rules(rule),
    };
  } catch (error) {
    if (error instanceof Mistake) {
      throw new Error(`line ${lineOf(text, error.trail)}: ${error.message}`);
    }
    if (!(error instanceof TomlError)) throw error;
    const [fault] = error.message.replace('Invalid TOML document: ', '').split('\n');
    throw new Error(`line ${error.line}: this is not valid TOML (${fault})`);
  }
}

function rules(tables: unknown): Rule[] {
  if (!Array.isArray(tables) || !tables.every(isTable)) {
    throw new Mistake(['rule'], 'each rule must begin with [[rule]], in double brackets');
  }
  return tables.map((table, index) => {
    const { path, ...terms } = readTable(table, RULE_FIELDS, ['rule', index], '');
    if (typeof path === 'string') return { path, ...terms };
    throw new Mistake(['rule', index], 'this rule needs a path, such as path = "/search*"');
  });
}

function readTable(
  table: object,
  fields: Map<string, Field>,
  trail: Trail,
  base: string,
): Record<string, unknown> {
  const entries = Object.entries(table).map(([key, value]) => {
    const field = fields.get(key);
    if (field === undefined) throw new Mistake([...trail, key], adviceOnKey(key, fields));
    try {
      return [key, field.parse(asText(value, field), base)];
    } catch (error) {
      throw new Mistake([...trail, key], `${key} is invalid. ${messageOf(error)}`);
    }
  });
  return Object.fromEntries(entries);
}

function adviceOnKey(key: string, fields: Map<string, Field>): string {
  if (FIELDS.has(key)) return `${key} must come before the first [[rule]]`;
  const valid = [...fields.keys(), ...(fields === FIELDS ? ['rule'] : [])];
  return `unknown key "${key.replace(/[^ -~]/g, '?')}". Did you mean "${nearest(key, valid)}"?`;
}

/** As it would be written after the flag. */
function asText(value: unknown, { isList }: Field): string {
  const items: unknown[] = isList && Array.isArray(value) ? value : [value];
  if (items.every((item) => typeof item !== 'object')) return items.join(',');
  throw new Error(`It must be ${isList ? 'a list of plain values' : 'one plain value'}.`);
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

/** The parser keeps no positions, so this searches for the shortest beginning that has the value. */
function lineOf(text: string, trail: Trail): number {
  const lines = text.split(/(?<=\n)/);
  const isSetBy = (count: number): boolean => {
    for (let end = count; end <= lines.length; end++) {
      try {
        return trail.reduce(valueAt, parse(lines.slice(0, end).join(''))) !== undefined;
      } catch {
        // The cut fell inside a value of several lines.
      }
    }
    return true;
  };
  let [low, high] = [1, lines.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isSetBy(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function valueAt(parent: unknown, key: string | number): unknown {
  return Object.getOwnPropertyDescriptor(parent ?? {}, key)?.value;
}
