/** TOML files of settings. Errors give the line but never quote it: it may hold a password. */

import { dirname, resolve } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { messageOf, PosternError } from '../../sdk-ts/errors.js';
import { parseSecretFile } from './secret-file.js';
import { nearest } from './spelling.js';

/** The way from the top of the file to a value. */
type Trail = (string | number)[];

export interface Field {
  /** Relative paths start from `base`. It throws advice that does not quote the text. */
  parse(text: string, base: string): unknown;
  isList?: true;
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

export class ConfigError extends Error {
  constructor(
    readonly trail: Trail,
    message: string,
  ) {
    super(message);
  }
}

/** If `isSecret` says so of the settings, their file is held to the rules for a secret's. */
export async function readSettingsFile<Result>(
  file: string,
  read: (text: string, base: string) => Result,
  isSecret: (settings: Result) => boolean = () => false,
): Promise<Result> {
  const path = resolve(file);
  const parseText = (text: string): { settings: Result } | { configError: string } => {
    if (Buffer.byteLength(text) > MAX_FILE_BYTES) {
      throw new Error(`it is longer than ${MAX_FILE_BYTES} bytes`);
    }
    try {
      return { settings: read(text, dirname(path)) };
    } catch (error) {
      return { configError: messageOf(error) };
    }
  };
  const outcome = await parseSecretFile(path, parseText, {
    isSecret: (it) => 'settings' in it && isSecret(it.settings),
  });
  if ('settings' in outcome) return outcome.settings;
  throw new PosternError('invalid-argument', `${path}, ${outcome.configError}`);
}

/** A `ConfigError` that `read` throws is given its line. */
export function readToml<Result>(
  text: string,
  read: (table: Record<string, unknown>) => Result,
): Result {
  try {
    return read(parse(text));
  } catch (error) {
    if (error instanceof ConfigError) {
      throw new Error(`line ${lineOf(text, error.trail)}: ${error.message}`);
    }
    if (!(error instanceof TomlError)) throw error;
    const [fault = ''] = error.message.replace('Invalid TOML document: ', '').split('\n');
    const line = text.split('\n')[error.line - 1] ?? '';
    const hint = fault.includes('redefine')
      ? 'Give each setting once.'
      : HINTS.find(([sign]) => sign.test(line))?.[1];
    throw new Error(`line ${error.line}: this is not valid TOML (${fault}). ${hint ?? ''}`.trim());
  }
}

export function readTable(
  table: object,
  fields: Map<string, Field>,
  { base, trail = [], alsoValid = [] }: { base: string; trail?: Trail; alsoValid?: string[] },
): Record<string, unknown> {
  const entries = Object.entries(table).map(([key, value]) => {
    const field = fields.get(key);
    if (field === undefined) {
      const [shown, meant] = [
        key.replace(/[^ -~]/g, '?'),
        nearest(key, [...fields.keys(), ...alsoValid]),
      ];
      throw new ConfigError([...trail, key], `unknown key "${shown}". Did you mean "${meant}"?`);
    }
    try {
      return [key, field.parse(asText(value, field), base)];
    } catch (error) {
      throw new ConfigError([...trail, key], `${key} is invalid. ${messageOf(error)}`);
    }
  });
  return Object.fromEntries(entries);
}

/** As it would be written after the flag. */
function asText(value: unknown, { isList }: Field): string {
  const items: unknown[] = isList && Array.isArray(value) ? value : [value];
  if (items.every((item) => typeof item !== 'object')) return items.join(',');
  throw new Error(`It must be ${isList ? 'a list of plain values' : 'one plain value'}.`);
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
