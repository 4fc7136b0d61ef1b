/** What surrounds the content of a page: the site's name, the heading, the choice of language and the footer. */

import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';
import type { PageSettings } from '../settings/page-table.js';
import { asText, type Contents, htmlDocument, themed } from './document.js';
import { headingOf, linkTo, type Occasion } from './occasion.js';
import type { Resource } from './resource.js';
import type { Language } from './wording.js';

export const LOGO_ROUTE = `${GATE_PREFIX}logo`;

/** All that decides a page's markup. */
export interface View {
  occasion: Occasion;
  language: Language;
  site: PageSettings;
  /** It is the copy in another language, which lies over the page and never acts for it. */
  isCopy?: boolean;
  /** Seconds until it refreshes itself. */
  refresh?: number;
  isChromium?: boolean;
  /** It may have come by a link from another site. */
  mayBeForeign?: boolean;
}

const STYLE = `
main { max-width: 31rem; margin: auto; padding: 8vh min(6vw, 1.5rem) 2rem }
header { display: flex; gap: .8rem; align-items: center; min-height: 3rem; font-weight: 600 }
h1 { margin: 1rem 0 .7rem; font: 600 clamp(1.6rem, 6vw, 2.1rem)/1.3 Georgia, serif }
#advice, footer, summary { color: var(--soft); font-size: .875rem }
summary { padding: .8rem 1.2rem; cursor: pointer; text-align: end }
iframe { display: block; width: 100%; height: calc(100vh - 4rem); border: 0 }
[open]:has(iframe) ~ main { visibility: hidden; height: 0; padding: 0; overflow: hidden }
footer { margin-top: 2rem; border-top: 1px solid var(--line) }
`;
// It is drawn with borders, because Tor Browser's Safest level has no SVG.
const GATEWAY = `
header::before { content: ""; flex: 0 0 1.5rem; height: 2.1rem; border: .3rem solid var(--accent); border-bottom: 0; border-radius: 2rem 2rem 0 0 }
`;
// While the script loads, the logo would take its connection, and another costs a round trip.
const LOGO = `
img { max-width: 60%; height: 3rem; object-fit: contain }
main:has(template) img { display: none }
`;
const COPY = `
nav { padding: 0 1.2rem; text-align: end }
a { color: var(--accent) }
`;

/** For those who cannot read the word before it. */
const OTHER_SCRIPTS = 'A 文 ع Я';

interface Filling extends Pick<Contents, 'directives' | 'isHarmless'> {
  /** Markup. */
  content: string;
  attributes?: string;
  style?: string;
}

export function layOut(view: View, filling: Filling): Resource {
  const { occasion, language, site } = view;
  const { content, attributes = '', style = '', directives = [], isHarmless } = filling;
  const [title, lead] = headingOf(occasion, language.words);
  const logo = site.logo ? `<img src="${LOGO_ROUTE}?${site.logo.hash}" alt="" loading="lazy">` : '';
  const name = site.name ? `<bdi>${asText(site.name)}</bdi>` : '';
  const body = `${languageChoice(view)}<main data-kind="${occasion.kind}"${attributes}>
<header>${logo}${name}</header>
<h1>${asText(title)}</h1>
<p>${asText(lead)}</p>
${content}
${footerOf(view)}
</main>`;
  return htmlDocument({
    language,
    title: site.name ? `${title} · ${site.name}` : title,
    style: themed(STYLE + (site.logo ? LOGO : GATEWAY) + (view.isCopy ? COPY : '') + style),
    body,
    directives: ["frame-src 'self'", ...directives],
    isHarmless,
  });
}

/** Without script, only a frame can change while the page keeps the form that it answers. */
function languageChoice({ occasion, language, isCopy }: View): string {
  const label = asText(language.words['page.language']);
  if (isCopy) return `<nav><a href="${linkTo(occasion)}">${label}</a></nav>\n`;
  return `<details><summary>${label} <bdo dir="ltr">${OTHER_SCRIPTS}</bdo></summary><iframe src="${linkTo(occasion)}" title="${label}" loading="lazy"></iframe></details>\n`;
}

/** The parts that depend on the language. */
export function footerWords({ language: { words }, site }: View): string[] {
  const about = `${words['page.footer']} ${words['page.translation']}`.trim();
  return site.contact ? [words['page.contact'], about] : [about];
}

export function footerOf(view: View): string {
  const { contact } = view.site;
  const lines = footerWords(view).map((text, at) =>
    contact && at === 0 ? `${asText(text)} <bdi>${asText(contact)}</bdi>` : asText(text),
  );
  return `<footer><p>${lines.join('<p>')}</footer>`;
}

export function refreshOf({ refresh, isChromium }: View): string {
  if (refresh === undefined) return '';
  // Chromium would only scroll to a fragment. This address is the page's own without one.
  return `<meta http-equiv="refresh" content="${refresh}${isChromium ? ';url=&#1;' : ''}">`;
}
