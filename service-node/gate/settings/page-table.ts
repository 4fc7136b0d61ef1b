/** Reads `[page]`. */

import { readFileSync, statSync } from 'node:fs';
import { codeOf } from '../../common/errors.js';
import type { Fields, Table } from '../../common/settings-file.js';
import { absolutePath, mustBe, oneOf } from '../../common/values.js';
import { hashOf } from '../pages/assets.js';
import { LANGUAGES } from '../pages/languages.js';

interface Logo {
  type: string;
  bytes: Buffer;
  hash: string;
}

export interface PageSettings {
  name?: string | undefined;
  logo?: Logo | undefined;
  contact?: string | undefined;
  /** For a visitor whose browser names none that the pages speak. */
  language?: string | undefined;
}

/** Every challenged visitor loads it, in a flood. */
const MAX_LOGO_BYTES = 32 * 1024;
/** No SVG: Tor Browser's Safest level does not show it, and it can hold script. */
const IMAGE_TYPES: [string, RegExp][] = [
  ['image/png', /^\x89PNG/],
  ['image/jpeg', /^\xff\xd8\xff/],
  ['image/gif', /^GIF8/],
  ['image/webp', /^RIFF.{4}WEBP/s],
];

const line =
  (most: number) =>
  (given: string): string => {
    const text = given.replace(/\s+/g, ' ').trim();
    if (/[\p{Cc}\p{Cs}]/u.test(text)) mustBe('text with no control characters');
    return [...text].length <= most ? text : mustBe(`at most ${most} characters long`);
  };

function logo(given: string, base: string): Logo {
  const path = absolutePath(given, base);
  const attempt = <Result>(read: (path: string) => Result): Result => {
    try {
      return read(path);
    } catch (error) {
      throw new Error(`The file ${path} cannot be read (${codeOf(error)}).`);
    }
  };
  const found = attempt((it) => statSync(it));
  if (!found.isFile()) mustBe('a file');
  if (found.size > MAX_LOGO_BYTES) {
    mustBe(`at most ${MAX_LOGO_BYTES / 1024} KiB, since it is sent in a flood`);
  }
  const bytes = attempt((it) => readFileSync(it));
  const [type] = IMAGE_TYPES.find(([, start]) => start.test(bytes.toString('latin1', 0, 12))) ?? [];
  return type
    ? { type, bytes, hash: hashOf(bytes) }
    : mustBe("a PNG, JPEG, GIF or WebP image (Tor Browser's Safest level shows no SVG)");
}

const language = (given: string): string =>
  oneOf([...LANGUAGES.keys()])(
    given
      .trim()
      .toLowerCase()
      .replace(/[-_].*/, ''),
  );

export const PAGE_FIELDS = {
  name: { parse: line(80) },
  logo: { parse: logo },
  contact: { parse: line(200) },
  language: { parse: language },
} satisfies Fields;

export function readPage(table: Table, base: string): PageSettings {
  return table.read(PAGE_FIELDS, base);
}
