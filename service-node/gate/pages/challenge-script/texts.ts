/** Keeps the page's words in the visitor's language, which can change while it works. */

import { PAGE_ROUTE } from '../occasion.js';
import type { Translation } from '../payload.js';
import type { Key, Language } from '../wording.js';
import { element } from './page.js';
import { payload } from './payload.js';

export type Text = Key | ((language: Language) => string) | undefined;

const ANSWER_MS = 30_000;

let { language } = payload;
let chosen = language.code;
const written = new Map<HTMLElement, Text>();

export function write(target: HTMLElement, text: Text): void {
  written.set(target, text);
  const words = typeof text === 'function' ? text(language) : text ? language.words[text] : '';
  // Screen readers announce each change of a status.
  if (target.textContent !== words) target.textContent = words;
}

/** Keeps the site's name, which follows the heading in the title. */
export function writeHeading(text: Text): void {
  const heading = element('h1');
  const rest = document.title.slice(heading.textContent.length);
  write(heading, text);
  document.title = heading.textContent + rest;
}

/** Puts buttons in the place of the frame that offers the languages without script. */
export function offerLanguages(): void {
  const frame = element<HTMLIFrameElement>('details iframe');
  const list = document.createElement('nav');
  const url = `${PAGE_ROUTE}${new URL(frame.src).search}&json&language=`;
  for (const [code, name] of payload.names) {
    const button = Object.assign(document.createElement('button'), { lang: code });
    button.textContent = name;
    button.onclick = async () => {
      chosen = code;
      try {
        const response = await fetch(url + code, {
          signal: AbortSignal.timeout(ANSWER_MS),
          referrerPolicy: 'same-origin',
        });
        const translation = await response.json();
        if (chosen === code) translate(translation);
      } catch {
        // The list stays open, for another try.
      }
    };
    list.append(button);
  }
  frame.replaceWith(list);
}

function translate({ title, lead, footer, ...next }: Translation): void {
  ({ language } = next);
  Object.assign(document.documentElement, { lang: language.code, dir: language.words.direction });
  const writeFirst = (parent: Element | undefined, text: string): void =>
    parent?.firstChild?.replaceWith(`${text} `);
  writeFirst(element('summary'), language.words['page.language']);
  for (const [at, line] of footer.entries()) writeFirst(element('footer').children[at], line);
  element('h1 + p').textContent = lead;
  const heading = written.get(element('h1'));
  writeHeading(typeof heading === 'string' ? heading : () => title);
  for (const [target, text] of written) write(target, text);
  element<HTMLDetailsElement>('details').open = false;
}
