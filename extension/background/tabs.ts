/** Which onion site each tab shows, and what its gate last did. */

import type { TabState } from '../messages.js';
import { coalesce } from '../timers.js';

export interface TabRecord {
  site: string;
  origin: string;
  state: TabState;
  /** The header of a calm page, so that allowing the site can start stocking up at once. */
  challenge?: string | undefined;
  /** Another site's link led to this page. */
  isLinked?: boolean;
  /** The page was refused because another add-on kept a good pass from its request. */
  isPassWithheld?: boolean;
  /** The visitor has asked the extension to load it again. */
  isReloading?: boolean;
}

type OnChange = (tabId: number, before: TabRecord | undefined) => void;

export class Tabs {
  readonly #tabs: Map<number, TabRecord>;
  readonly #onChange: OnChange;

  static async load(onChange: OnChange): Promise<Tabs> {
    const { tabs = [] } = await browser.storage.session.get('tabs');
    return new Tabs(new Map(tabs), onChange);
  }

  private constructor(tabs: Map<number, TabRecord>, onChange: OnChange) {
    this.#tabs = tabs;
    this.#onChange = onChange;
  }

  get(tabId: number): TabRecord | undefined {
    return this.#tabs.get(tabId);
  }

  showing(site: string): number[] {
    return [...this.#tabs].filter(([, tab]) => tab.site === site).map(([tabId]) => tabId);
  }

  set(tabId: number, record: TabRecord | undefined): void {
    const before = this.#tabs.get(tabId);
    if (JSON.stringify(before) === JSON.stringify(record)) return;
    if (record) this.#tabs.set(tabId, record);
    else this.#tabs.delete(tabId);
    coalesce('tabs', () => browser.storage.session.set({ tabs: [...this.#tabs] }));
    this.#onChange(tabId, before);
  }

  /** Does nothing if the tab has moved on from `site`. */
  amend(tabId: number, site: string, change: Partial<TabRecord>): void {
    const tab = this.#tabs.get(tabId);
    if (tab?.site === site) this.set(tabId, { ...tab, ...change });
  }
}
