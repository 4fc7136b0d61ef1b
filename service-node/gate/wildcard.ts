/** Patterns in which `*` stands for any text, even none. */

export class Wildcard {
  readonly #first: string;
  readonly #middle: readonly string[];
  /** Undefined if the pattern has no `*`. */
  readonly #last: string | undefined;

  /** `spell` rewrites the text between the stars. A `*` that it returns stands for itself. */
  constructor(pattern: string, spell: (literal: string) => string = (it) => it) {
    const [first = '', ...rest] = pattern.split('*').map((literal) => spell(literal));
    this.#first = first;
    this.#last = rest.pop();
    this.#middle = rest.filter((literal) => literal !== '');
  }

  /** The earliest place for each part leaves most room for the next, so it never has to go back. */
  matches(text: string): boolean {
    if (this.#last === undefined) return text === this.#first;
    if (!text.startsWith(this.#first) || !text.endsWith(this.#last)) return false;
    let at = this.#first.length;
    for (const literal of this.#middle) {
      const found = text.indexOf(literal, at);
      if (found === -1) return false;
      at = found + literal.length;
    }
    return at <= text.length - this.#last.length;
  }
}

export function matchesAny(patterns: readonly Wildcard[], text: string): boolean {
  return patterns.some((pattern) => pattern.matches(text));
}
