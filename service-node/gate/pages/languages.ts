/** The catalogues in `words/`, and which of them a visitor gets. */

import { readdirSync, readFileSync } from 'node:fs';
import type { IncomingHttpHeaders } from 'node:http';
import { cookieReader } from '../../../sdk-ts/wire/cookies.js';
import { LANGUAGE_COOKIE } from '../../../sdk-ts/wire/names.js';
import type { Language, Words } from './wording.js';

const FOLDER = new URL('words/', import.meta.url);
/** Tor Browser sends this for everyone who has not turned it off, so it says nothing. */
const CLAIMED_BY_TOR_BROWSER = /^en-US, ?en(;q=0\.\d)?$/;
/** More than people list, and little for a flood to have parsed. */
const MAX_HEADER_LENGTH = 200;

const read = (file: string): Words => JSON.parse(readFileSync(new URL(file, FOLDER), 'utf8'));
export const ENGLISH: Language = { code: 'en', words: read('en.json') };
const choicesIn = cookieReader(LANGUAGE_COOKIE);

/** By code. What a catalogue lacks is said in English. */
export const LANGUAGES: ReadonlyMap<string, Language> = new Map(
  readdirSync(FOLDER)
    .filter((file) => file.endsWith('.json'))
    .sort()
    .map((file) => {
      const code = file.slice(0, -'.json'.length);
      return [code, { code, words: { ...ENGLISH.words, ...read(file) } }];
    }),
);

/** The visitor's choice, or else their browser's, or else the site's. */
export function languageFor(headers: IncomingHttpHeaders, siteDefault = 'en'): Language {
  return (
    LANGUAGES.get(choicesIn(headers.cookie)[0] ?? '') ??
    acceptedIn(headers['accept-language']) ??
    LANGUAGES.get(siteDefault) ??
    ENGLISH
  );
}

function acceptedIn(header: string | undefined): Language | undefined {
  if (header === undefined || CLAIMED_BY_TOR_BROWSER.test(header)) return undefined;
  let [best, bestWeight]: [Language | undefined, number] = [undefined, 0];
  for (const range of header.slice(0, MAX_HEADER_LENGTH).toLowerCase().split(',')) {
    const language = LANGUAGES.get(/[a-z]+/.exec(range)?.[0] ?? '');
    const weight = Number(/; *q=([\d.]+)/.exec(range)?.[1] ?? 1);
    if (language && weight > bestWeight) [best, bestWeight] = [language, weight];
  }
  return best;
}
