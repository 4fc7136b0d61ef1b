/** Renders each page once, since a flood is answered with them. */

import type { IncomingMessage } from 'node:http';
import { lru } from 'tiny-lru';
import type { PageSettings } from '../settings/page-table.js';
import type { Settings } from '../settings/schema.js';
import type { NextStep, WaitStatus } from '../waiting/names.js';
import type { Assets } from './assets.js';
import { challengePage } from './challenge-page.js';
import { languageList } from './language-list.js';
import { languageFor } from './languages.js';
import type { View } from './layout.js';
import { isTrouble, linkTo, type Occasion } from './occasion.js';
import { plainPage } from './plain-page.js';
import type { Resource } from './resource.js';
import { troublePage } from './trouble-page.js';
import { waitingFrame } from './waiting-frame.js';
import type { Language } from './wording.js';

/** Above all that requests can ask for in one state of the gate. */
const MAX_RENDERED = 2048;
const UNNAMED: PageSettings = {};

export class Pages {
  readonly #assets: Assets;
  readonly #settings: Pick<Settings, 'page'>;
  readonly #rendered = lru<Resource>(MAX_RENDERED);
  #renderedFor = UNNAMED;

  constructor(assets: Assets, settings: Pick<Settings, 'page'>) {
    this.#assets = assets;
    this.#settings = settings;
  }

  get site(): PageSettings {
    return this.#settings.page ?? UNNAMED;
  }

  languageFor({ headers }: IncomingMessage): Language {
    return languageFor(headers, this.site.language);
  }

  page(view: Omit<View, 'site'>): Resource {
    const { occasion, language, isCopy, refresh, isChromium, mayBeForeign } = view;
    const key = `${language.code} ${linkTo(occasion)} ${isCopy} ${refresh} ${isChromium} ${mayBeForeign}`;
    return this.#once(key, (site) =>
      isTrouble(occasion.cause)
        ? troublePage({ ...view, site })
        : challengePage({ ...view, site }, this.#assets.scriptFor(language)),
    );
  }

  plain(occasion: Occasion, language: Language, status?: WaitStatus): Resource {
    const key = `plain ${language.code} ${linkTo(occasion)} ${status?.state} ${status?.seconds}`;
    return this.#once(key, (site) => plainPage({ occasion, language, site }, status));
  }

  frame(language: Language, status: WaitStatus | undefined, nextStep: NextStep): Resource {
    const key = `frame ${language.code} ${status?.state} ${status?.seconds} ${nextStep}`;
    return this.#once(key, () => waitingFrame(language, status, nextStep));
  }

  languages(occasion: Occasion): Resource {
    return this.#once(linkTo(occasion), () => languageList(occasion));
  }

  #once(key: string, render: (site: PageSettings) => Resource): Resource {
    const { site } = this;
    if (site !== this.#renderedFor) this.#rendered.clear();
    this.#renderedFor = site;
    let page = this.#rendered.get(key);
    if (page === undefined) {
      page = render(site);
      this.#rendered.set(key, page);
    }
    return page;
  }
}
