/** Tables of settings, from TOML or from an object. No error quotes a value: it may be a password. */

import { dirname, resolve } from 'node:path';
import { type AST, getStaticTOMLValue, ParseError, parseTOML } from 'toml-eslint-parser';
import { escapeNonAscii } from '../../sdk-ts/common/text.js';
import { invalid, messageOf } from '../../sdk-ts/errors.js';
import { parseSecretFile } from './secret-file.js';
import { mustBe, nearest } from './values.js';

export interface Field<Value = unknown> {
  /** Relative paths start from `base`. It throws advice that does not quote the text. */
  parse(text: string, base: string): Value;
  /** A list's items are joined with commas, as after a flag. */
  isList?: true;
}

/** For texts that may hold commas. It takes one, a list, or a table of names and values. */
export interface TextsField<Value = unknown> {
  /** It gets each text by itself, and the field's value is the list of the results. */
  parseEach(text: string): Value;
  /** Goes between a name in a table and its value. */
  joint: string;
}

type TableNode = AST.TOMLTopLevelTable | AST.TOMLTable | AST.TOMLInlineTable;
export type Fields = Record<string, Field | TextsField>;
type ValueOf<It> =
  It extends Field<infer Value> ? Value : It extends TextsField<infer Item> ? Item[] : never;
export type Values<Of extends Fields> = { [Key in keyof Of]?: ValueOf<Of[Key]> };

/** Lines are known only for a file. */
export class Table extends Map<string, { value: unknown; line?: number }> {
  line?: number;

  /** `known` keys are read even if they are inherited or getters, or a setting would be lost unseen. */
  static of(object: object, known: readonly string[]): Table {
    const values = [...Object.keys(object), ...known].map((key) => [key, Reflect.get(object, key)]);
    return new Table(
      values.flatMap(([key, value]) => (value === undefined ? [] : [[key, { value }]])),
    );
  }

  /** Removes a key that holds `[[key]]` tables, and returns those. */
  takeTables(key: string): Table[] {
    const { value = [], line } = this.get(key) ?? {};
    this.delete(key);
    if (Array.isArray(value) && value.every((it) => it instanceof Table)) return value;
    throw new ConfigError(line, `each ${key} must begin with [[${key}]], in double brackets`);
  }

  /** `others` are further keys that a mistyped one may have been meant for. */
  read<Of extends Fields>(fields: Of, base: string, others: string[] = []): Values<Of> {
    const entries = Array.from(this, ([key, { value, line }]) => {
      const field = Object.hasOwn(fields, key) ? fields[key] : undefined;
      if (field === undefined) {
        const meant = nearest(key, [...Object.keys(fields), ...others]);
        const message = `unknown key "${escapeNonAscii(key)}". Did you mean "${meant}"?`;
        throw new ConfigError(line, message);
      }
      try {
        return [key, 'parse' in field ? readPlain(field, value, base) : readTexts(field, value)];
      } catch (error) {
        throw new ConfigError(line, `${key} is invalid. ${messageOf(error)}`);
      }
    });
    return Object.fromEntries(entries);
  }
}

function readPlain(field: Field, value: unknown, base: string): unknown {
  const items: unknown[] = field.isList && Array.isArray(value) ? value : [value];
  if (items.some((item) => typeof item === 'object' || typeof item === 'function')) {
    mustBe(field.isList ? 'a list of plain values' : 'one plain value');
  }
  return field.parse(items.join(','), base);
}

function readTexts({ parseEach, joint }: TextsField, value: unknown): unknown[] {
  const items = itemsOf(value);
  if (items.length === 0 || items.some(([, text]) => typeof text !== 'string')) {
    mustBe(`a text in quotes, such as "NAME${joint}VALUE", or a list of one or more`);
  }
  return items.map(([name, text]) =>
    parseEach(name === undefined ? `${text}` : name + joint + text),
  );
}

function itemsOf(value: unknown): [name: string | undefined, value: unknown][] {
  if (Array.isArray(value)) return Array.from(value, (item) => [undefined, item]);
  if (value instanceof Table) return Array.from(value, ([name, entry]) => [name, entry.value]);
  return typeof value === 'object' && value !== null ? Object.entries(value) : [[undefined, value]];
}

export class ConfigError extends Error {
  constructor(line: number | undefined, message: string) {
    super(line === undefined ? message : `line ${line}: ${message}`);
  }
}

const MAX_FILE_BYTES = 256 * 1024;

/** Likely causes, by what is in a line that is not TOML. The first that fits is given. */
const HINTS: [RegExp, string][] = [
  [/\r(?!$)/, 'Save it with LF or CRLF line ends.'],
  [/^[^#]*[\u2018\u2019\u201c\u201d]/, 'Use straight quotes.'],
  [/^[^#]*[\u00a0\u2000-\u200b\u202f\u3000]/, 'Retype its spaces: one is not a plain space.'],
  [/^\s*[\w-]+\s*=\s*(?!\s|["'[#]|(\d+|true|false)\s*(#|$))./, 'Put text in double quotes.'],
  [/^\s*[\w-]+(:|\s+[^\s=])/, 'Write KEY = VALUE.'],
];

/** If `isSecret` says so of the settings, their file is held to the rules for a secret's. */
export async function readSettingsFile<Result>(
  file: string,
  read: (text: string, base: string) => Result,
  isSecret: (settings: Result) => boolean = () => false,
): Promise<Result> {
  const path = resolve(file);
  const parse = (text: string): Result => {
    if (Buffer.byteLength(text) <= MAX_FILE_BYTES) return read(text, dirname(path));
    throw new Error(`it is longer than ${MAX_FILE_BYTES} bytes`);
  };
  return parseSecretFile(path, parse, { isSecret }).catch((error: Error) => {
    throw error.cause instanceof ConfigError ? invalid(`${path}, ${error.cause.message}`) : error;
  });
}

export function parseToml(text: string): Table {
  try {
    return tableOf(parseTOML(text, { tomlVersion: '1.1' }).body[0]);
  } catch (error) {
    if (error instanceof RangeError) throw new ConfigError(undefined, 'it is nested too deeply');
    if (!(error instanceof ParseError)) throw error;
    const line = text.split('\n')[error.lineNumber - 1] ?? '';
    const hint = HINTS.find(([sign]) => sign.test(line))?.[1] ?? '';
    const message = `this is not valid TOML (${escapeNonAscii(error.message)}). ${hint}`;
    throw new ConfigError(error.lineNumber, message.trim());
  }
}

/** No setting is nested, so a dotted key is left as an empty table, which its field refuses. */
function tableOf({ body, loc }: TableNode): Table {
  const table = Object.assign(new Table(), { line: loc.start.line });
  for (const node of body) {
    const [key = '', ...nested] = getStaticTOMLValue(node.key);
    const value =
      nested.length > 0 ? {} : node.type === 'TOMLTable' ? tableOf(node) : plainValue(node.value);
    const earlier = table.get(key)?.value;
    const isItem = node.type === 'TOMLTable' && node.kind === 'array';
    if (isItem && Array.isArray(earlier)) earlier.push(value);
    else table.set(key, { value: isItem ? [value] : value, line: node.loc.start.line });
  }
  return table;
}

function plainValue(node: AST.TOMLContentNode): unknown {
  if (node.type === 'TOMLArray') return node.elements.map(plainValue);
  return node.type === 'TOMLInlineTable' ? tableOf(node) : node.value;
}
