/** What the extension's pages share. Text reaches a page only as text nodes. */

import pLimit from 'p-limit';
import { tell } from '../messages.js';
import { loadSettings, ONION_SITES } from '../settings.js';
import { loadLanguages, loadTranslator, onLanguageChange } from './language.js';
import { type MessageKey, type Phrase, phrase } from './phrase.js';
import type { Part, Translator } from './translator.js';

/** Changes of the options each read them and write them back, so they take turns. */
export const inTurn = pLimit(1);

/** What each element says, so that it can be said again in another language. */
const spoken = new WeakMap<Element, Phrase[]>();
let translator: Translator | undefined;

export function element<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

/** Each phrase is a whole sentence or label. Hides the element if there is nothing to say. */
export function say(id: string, ...phrases: (Phrase | undefined | false)[]): void {
  const given = phrases.filter((it) => typeof it === 'object');
  element(id).hidden = given.length === 0;
  if (given.length > 0) saying(element(id), ...given);
}

export function saying(target: HTMLElement, ...phrases: Phrase[]): HTMLElement {
  target.dataset.text = '';
  spoken.set(target, phrases);
  write(target);
  return target;
}

/** Screen readers hear only real changes. */
function write(target: Element): void {
  if (translator === undefined) return;
  const words = document.createDocumentFragment();
  for (const sentence of spoken.get(target) ?? []) {
    // Chinese puts no space after a full stop.
    if (/[^。]$/.test(words.textContent)) words.append(' ');
    words.append(...translator.parts(sentence).map(nodeOf));
  }
  if (target.textContent !== words.textContent) target.replaceChildren(words);
}

function nodeOf(part: Part): Node | string {
  if (typeof part === 'string') return part;
  const { isolated: textContent, ...rest } = part;
  return Object.assign(document.createElement('bdi'), { textContent, dir: 'ltr', ...rest });
}

async function translatePage(): Promise<void> {
  const [loaded, { language = '' }] = await Promise.all([loadTranslator(), loadSettings()]);
  translator = loaded;
  document.documentElement.lang = loaded.language.tag;
  document.documentElement.dir = loaded.language.direction;
  for (const target of document.querySelectorAll('[data-text]')) write(target);
  element<HTMLSelectElement>('language').value = language;
}

async function offerLanguages(): Promise<void> {
  const choice = element<HTMLSelectElement>('language');
  for (const { tag, name } of await loadLanguages()) {
    choice.add(Object.assign(new Option(name, tag), { lang: tag }));
  }
  choice.onchange = () => {
    const language = choice.value || undefined;
    void inTurn(async () =>
      tell({ kind: 'settings', settings: { ...(await loadSettings()), language } }),
    );
  };
}

async function showWhatStopsUs(): Promise<void> {
  const permission = { origins: [ONION_SITES] };
  element('grant').onclick = async () => {
    element('no-access').hidden = await browser.permissions.request(permission);
  };
  element('no-access').hidden = await browser.permissions.contains(permission);
  element('not-private').hidden = await browser.extension.isAllowedIncognitoAccess();
}

/** Swaps the message key in each `data-text` element for its text, and then shows the page. */
export async function preparePage(): Promise<void> {
  for (const target of document.querySelectorAll<HTMLElement>('[data-text]')) {
    saying(target, phrase(target.textContent.trim() as MessageKey));
  }
  await Promise.all([offerLanguages(), showWhatStopsUs()]);
  onLanguageChange(() => inTurn(translatePage));
  await inTurn(translatePage);
  document.body.classList.add('ready');
}
