/** A rule's `header`. */

import { Wildcard } from '../wildcard.js';
import type { Verdict } from './verdict.js';

/** With more repeats and list items than this, a header may be anything. */
const MAX_ITEMS = 256;

/** All that a request has under one name. */
class Header {
  readonly values: string[] = [];
  /** Only some sites take `User_Agent` for `User-Agent`. */
  isSpelledRight = false;
  #loose: string[] | undefined;

  /** A site reads the first, the last, or all of them as one. */
  get wholes(): string[] {
    return this.values.length > 1 ? [...this.values, this.values.join(', ')] : this.values;
  }

  /** In lower case, and also item by item. Undefined if there are too many. */
  get loose(): string[] | undefined {
    if (this.values.length > MAX_ITEMS) return undefined;
    if (this.#loose === undefined) {
      const wholes = this.wholes.map((it) => it.toLowerCase());
      const items = (wholes.at(-1) ?? '').split(/[,;]/, MAX_ITEMS + 1);
      const all = [...wholes, ...items.map((it) => it.trim())];
      this.#loose = items.length > MAX_ITEMS ? [] : [...new Set(all)];
    }
    return this.#loose.length === 0 ? undefined : this.#loose;
  }
}

/** A request's headers, each looked up once for all rules. */
export class AskedHeaders {
  readonly #raw: readonly string[];
  readonly #found = new Map<string, Header>();

  constructor(rawHeaders: readonly string[]) {
    this.#raw = rawHeaders;
  }

  /** `name` is in lower case. */
  named(name: string): Header {
    let header = this.#found.get(name);
    if (header !== undefined) return header;
    header = new Header();
    for (let at = 0; at < this.#raw.length; at += 2) {
      const given = this.#raw[at] ?? '';
      if (!isNamesake(given, name)) continue;
      header.values.push(this.#raw[at + 1] ?? '');
      header.isSpelledRight ||= given.toLowerCase() === name;
    }
    this.#found.set(name, header);
    return header;
  }

  /** A proxy drops a header that `Connection` names, but heeds `Upgrade` only then. */
  reachesSite(name: string): boolean {
    const connection = this.named('connection');
    const named = connection.values.length === 0 ? [] : connection.loose;
    if (named === undefined) return false;
    if (name !== 'upgrade') return !named.includes(name);
    return connection.values.some((it) => /(?:^|,)[ \t]*upgrade[ \t]*(?:,|$)/i.test(it));
  }
}

/** CGI and its successors cannot tell one punctuation mark in a name from another. */
function isNamesake(given: string, name: string): boolean {
  if (given.length !== name.length) return false;
  for (let at = 0; at < name.length; at++) {
    if (folded(given.charCodeAt(at)) !== folded(name.charCodeAt(at))) return false;
  }
  return true;
}

function folded(code: number): number {
  if (code >= 0x30 && code <= 0x39) return code;
  const lower = code | 0x20;
  return lower >= 0x61 && lower <= 0x7a ? lower : 0;
}

/** `text` is `Name: VALUE`, or a name alone. */
export function headerCondition(text: string): (headers: AskedHeaders) => Verdict {
  const [given = '', ...rest] = text.split(':');
  const name = given.trim().toLowerCase();
  // Node gives each byte of a header as one character.
  const value = rest.length === 0 ? '*' : Buffer.from(rest.join(':').trim()).toString('latin1');
  const [strict, loose] = [new Wildcard(value), new Wildcard(value.toLowerCase())];
  return (headers) => {
    const header = headers.named(name);
    if (header.values.length === 0) return 'none';
    const isClear = header.isSpelledRight && header.values.length <= MAX_ITEMS;
    if (isClear && header.wholes.every((it) => strict.matches(it))) {
      return headers.reachesSite(name) ? 'all' : 'some';
    }
    return (header.loose?.some((it) => loose.matches(it)) ?? true) ? 'some' : 'none';
  };
}
