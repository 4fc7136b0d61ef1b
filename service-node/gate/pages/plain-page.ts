/** The challenge page for a browser that has neither script nor frames. */

import type { WaitStatus } from '../waiting/names.js';
import { asText, htmlDocument, themed } from './document.js';
import { footerOf, type View } from './layout.js';
import { headingOf, linkTo } from './occasion.js';
import type { Resource } from './resource.js';
import { expectedWait, type Key } from './wording.js';

const STYLE = themed('body { max-width: 31rem; margin: auto; padding: 2rem 1rem }');

/** With no `status`, it confirms a choice of language. Otherwise `plainEnding` must follow it. */
export function plainPage(view: View, status?: WaitStatus): Resource {
  const { occasion, language, site } = view;
  const say = (key: Key): string => asText(language.words[key]);
  const [title, lead] = headingOf(occasion, language.words);
  const paragraphs = [asText(lead)];
  if (status === undefined) {
    paragraphs.push(say('plain.back'));
  } else if (status.state === 'ready') {
    paragraphs.push(`<b>${say(occasion.kind === 'page' ? 'line.ready' : 'line.resend')}</b>`);
  } else if (status.state === 'no-cookies') {
    paragraphs.push(`<b>${say('line.no-cookies')}</b> ${say('line.no-cookies-hint')}`);
  } else {
    const expected = asText(expectedWait(language, status.seconds));
    paragraphs.push(say('plain.cause'), `<b>${say(`line.${status.state}`)}</b> ${expected}`);
    if (occasion.kind !== 'page') paragraphs.push(say('plain.form'));
  }
  const body = `${site.name ? `<p>${asText(site.name)}</p>` : ''}
<h1>${asText(title)}</h1>
<p>${paragraphs.join('\n<p>')}`;
  return htmlDocument({ language, title, style: STYLE, body });
}

/** The links and the footer. A form has no link `onward`, which would lose it. */
export function plainEnding(view: View, { state }: WaitStatus, onward: string | undefined): string {
  const link = (href: string, key: Key): string =>
    `<p><a href="${asText(href)}">${asText(view.language.words[key])}</a>\n`;
  const first = onward ? link(onward, state === 'ready' ? 'line.open' : 'plain.again') : '';
  return `${first}${link(linkTo(view.occasion), 'page.language')}<hr>${footerOf(view)}`;
}
