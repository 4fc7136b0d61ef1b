/** The links by which a visitor without script chooses a language. */

import { FOR_AN_HOUR } from './assets.js';
import { asText, htmlDocument, themed } from './document.js';
import { ENGLISH, LANGUAGES } from './languages.js';
import { linkTo, type Occasion } from './occasion.js';
import type { Resource } from './resource.js';

const STYLE = themed(`
ul { max-width: 31rem; margin: auto; padding: 8vh 1.5rem; columns: 7rem; list-style: none }
a { display: block; padding: .6rem 0; color: var(--accent) }
`);

export function languageList(occasion: Occasion): Resource {
  const items = Array.from(
    LANGUAGES.values(),
    ({ code, words }) =>
      `<li><a href="${linkTo(occasion)}&language=${code}" lang="${code}">${asText(words.name)}</a>`,
  );
  return htmlDocument({
    language: ENGLISH,
    title: ENGLISH.words['page.language'],
    style: STYLE,
    body: `<meta name="referrer" content="same-origin"><ul>${items.join('')}</ul>`,
    isHarmless: true,
    headers: { 'cache-control': FOR_AN_HOUR },
  });
}
