/** What the gate packs in with the challenge page's script, since each further file is a round trip. */

import type { Language, Words } from './wording.js';

export interface Payload {
  language: Language;
  /** Of every language, each in its own words. */
  names: (readonly [code: string, name: string])[];
  /** One character to a byte. */
  wasm: string;
  /** The source of the solver's worker. */
  worker: string;
}

/** What the script is sent when the visitor chooses another language. */
export interface Translation {
  language: Language;
  title: string;
  lead: string;
  footer: string[];
}

const USED_BY_SCRIPT = /^(direction|page\.language|line\..*|script\..*)$/;

export function forScript({ code, words }: Language): Language {
  const used = Object.entries(words).filter(([key]) => USED_BY_SCRIPT.test(key));
  return { code, words: Object.fromEntries(used) as Words };
}

/** The script finds the payload as `POSTERN_PAYLOAD`. */
export function packScript(code: string, { wasm, ...rest }: Payload): string {
  // A template takes nearly every byte as it is. Base64 or JSON would compress far worse.
  const literal = wasm.replace(/[\\`]|\$\{/g, '\\$&').replaceAll('\r', '\\r');
  return `(POSTERN_PAYLOAD=>{${code}\n})({...${JSON.stringify(rest)},wasm:\`${literal}\`})`;
}
