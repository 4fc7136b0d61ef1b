/** Puts phrases into one language. `browser.i18n` has no plurals, and no choice of language. */

import { utcMinute } from '../../sdk-ts/common/text.js';
import type { Phrase, Value } from './phrase.js';

export interface Language {
  tag: string;
  /** In the language itself. */
  name: string;
  direction: 'ltr' | 'rtl';
}

export type Catalogue = Record<string, { message: string }>;

/** Text in the reader's language, or a run that must be isolated from it. */
export type Part = string | { isolated: string; lang?: string };

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

export class Translator {
  readonly language: Language;
  readonly #catalogue: Catalogue;

  constructor(language: Language, catalogue: Catalogue) {
    this.language = language;
    this.#catalogue = catalogue;
  }

  parts(phrase: Phrase): Part[] {
    return this.#messageFor(phrase)
      .split(/\{(\w+)\}/)
      .map((piece, at) => (at % 2 === 0 ? piece : this.#format(phrase.values[piece] ?? '')));
  }

  text(phrase: Phrase): string {
    return this.parts(phrase)
      .map((part) => (typeof part === 'string' ? part : part.isolated))
      .join('');
  }

  /** Four digits stay together, as a field for numbers takes them. */
  number(value: number): string {
    return value.toLocaleString(this.language.tag, { useGrouping: 'min2' });
  }

  #messageFor({ key, values: { count } }: Phrase): string {
    const catalogue = this.#catalogue;
    const form = typeof count === 'number' && new Intl.PluralRules(this.language.tag).select(count);
    const entry = catalogue[key] ?? catalogue[`${key}_${form}`] ?? catalogue[`${key}_other`];
    return entry?.message ?? key;
  }

  #format(value: Value): Part {
    const { tag } = this.language;
    if (typeof value === 'number') return this.number(value);
    if (typeof value === 'string') return { isolated: value };
    if ('english' in value) return { isolated: value.english, lang: 'en' };
    if ('unixTime' in value) return formatTime(value.unixTime, tag);
    if ('secondsFromNow' in value) {
      return new Intl.RelativeTimeFormat(tag).format(...roughly(value.secondsFromNow));
    }
    const [count, unit] = roughly(value.seconds);
    return count.toLocaleString(tag, { style: 'unit', unit, unitDisplay: 'long' });
  }
}

function roughly(seconds: number): [number, Intl.RelativeTimeFormatUnit] {
  const [unit, size] = UNITS.find(([, length]) => seconds >= 2 * length) ?? ['second', 1];
  return [Math.max(1, Math.round(seconds / size)), unit];
}

/** In UTC, since Tor Browser hides the time zone. A site can sign a time that no `Date` holds. */
function formatTime(unixTime: number, tag: string): Part {
  const date = new Date(unixTime * 1000);
  if (Number.isNaN(date.getTime())) return { isolated: utcMinute(unixTime) };
  return date.toLocaleString(tag, {
    year: 'numeric',
    month: 'short',
    day: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
    hourCycle: 'h23',
    timeZone: 'UTC',
    timeZoneName: 'short',
  });
}
