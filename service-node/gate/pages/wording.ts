/** How the pages and their script read a catalogue from `words/`. */

import type english from './words/en.json';

export type Words = typeof english;
export type Key = keyof Words;

export interface Language {
  /** Such as `fa`: the catalogue's file name. */
  code: string;
  words: Words;
}

/** Puts a length of time in the place of `{time}`. */
export function withTime({ code, words }: Language, key: Key, seconds: number): string {
  const [unit, count] = seconds < 90 ? ['second', seconds] : ['minute', seconds / 60];
  const format = new Intl.NumberFormat(code, { style: 'unit', unit, unitDisplay: 'long' });
  return words[key].replace('{time}', format.format(Math.max(1, Math.round(count))));
}

export function expectedWait(language: Language, seconds: number | undefined): string {
  return seconds === undefined
    ? language.words['line.unknown']
    : withTime(language, 'line.expected', seconds);
}
