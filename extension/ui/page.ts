/** What the extension's pages share. Text reaches a page only as `textContent`. */

import { ONION_SITES } from '../settings.js';

export function text(key: string, ...values: (string | number)[]): string {
  return browser.i18n.getMessage(key, values.map(String));
}

export function element<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

/** Hides the element if there is nothing to say. Screen readers hear only real changes. */
export function say(id: string, words: string | undefined | false): void {
  const target = element(id);
  target.hidden = !words;
  if (words && target.textContent !== words) target.textContent = words;
}

/** Swaps the message key in each `data-text` element for its text, and shows what stops us. */
export async function preparePage(): Promise<void> {
  document.documentElement.lang = text('language');
  for (const target of document.querySelectorAll<HTMLElement>('[data-text]')) {
    target.textContent = text(target.textContent.trim());
  }
  const permission = { origins: [ONION_SITES] };
  element('grant').onclick = async () => {
    element('no-access').hidden = await browser.permissions.request(permission);
  };
  element('no-access').hidden = await browser.permissions.contains(permission);
  element('not-private').hidden = await browser.extension.isAllowedIncognitoAccess();
}
