/** Which language the extension speaks. It has no part in any request, so no site can see it. */

import { loadSettings } from '../settings.js';
import { type Catalogue, type Language, Translator } from './translator.js';

/** The first is the one to fall back on. */
export type Languages = [Language, ...Language[]];

async function readOwnFile<Contents>(path: string): Promise<Contents> {
  return (await fetch(browser.runtime.getURL(path))).json();
}

export function loadLanguages(): Promise<Languages> {
  return readOwnFile('languages.json');
}

export function pickLanguage(known: Languages, wanted: (string | undefined)[]): Language {
  const baseOf = (tag: string | undefined): string | undefined => tag?.split('-')[0];
  const matches = wanted.map(
    (tag) =>
      known.find((it) => it.tag === tag) ?? known.find((it) => baseOf(it.tag) === baseOf(tag)),
  );
  return matches.find(Boolean) ?? known[0];
}

export async function loadTranslator(): Promise<Translator> {
  const [known, settings] = await Promise.all([loadLanguages(), loadSettings()]);
  const language = pickLanguage(known, [settings.language, browser.i18n.getUILanguage()]);
  const path = `_locales/${language.tag.replace('-', '_')}/messages.json`;
  return new Translator(language, await readOwnFile<Catalogue>(path));
}

export function onLanguageChange(listener: () => unknown): void {
  browser.storage.local.onChanged.addListener(({ settings }) => {
    if (settings?.oldValue?.language !== settings?.newValue?.language) listener();
  });
}
