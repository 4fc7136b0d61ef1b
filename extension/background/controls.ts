/** What the visitor sees of a tab, and can do about it. */

import type { Message, TabCommand, TabView } from '../messages.js';
import type { Site } from './site.js';
import type { SiteRegistry } from './site-registry.js';
import type { TabRecord, Tabs } from './tabs.js';
import { stockByKind } from './token-stock.js';

export class Controls {
  readonly #sites: SiteRegistry;
  readonly #tabs: Tabs;

  constructor(sites: SiteRegistry, tabs: Tabs) {
    this.#sites = sites;
    this.#tabs = tabs;
  }

  async handle(message: Message): Promise<TabView | undefined> {
    if (message.kind === 'settings')
      return void (await this.#sites.changeSettings(message.settings));
    if (message.kind === 'forget-everything') return void (await this.#sites.forgetEverything());
    const tab = this.#tabs.get(message.tabId);
    if (message.kind !== 'view' && tab?.site === message.site)
      await this.#run(message.kind, message.tabId, tab);
    return this.view(message.tabId);
  }

  async view(tabId: number): Promise<TabView | undefined> {
    const tab = this.#tabs.get(tabId);
    if (tab === undefined) return undefined;
    const site = this.#sites.active(tab.site);
    const holdings = (await site?.holdings().catch(() => [])) ?? [];
    return {
      site: tab.site,
      state: tab.state,
      isPassWithheld: tab.isPassWithheld ?? false,
      allowed: site !== undefined,
      kept: site?.record.kept ?? false,
      tokens: stockByKind(holdings),
      keys: site?.keyStatus,
      hasDirectories: this.#sites.hasDirectories,
      work: this.#sites.scheduler.workFor(tab.site),
      failure: site?.failure,
      stopped: site?.isStopped ?? false,
    };
  }

  async #run(command: TabCommand, tabId: number, tab: TabRecord): Promise<void> {
    if (command === 'forget') return this.#sites.forget(tab.site);
    if (command === 'cancel') return this.#sites.active(tab.site)?.cancelWork();
    if (command === 'keep' || command === 'unkeep')
      return this.#sites.setKept(tab.site, command === 'keep');

    const site = await this.#sites.allow(tab.site);
    if (!site.isStopped || site.failure?.code !== 'too-expensive') return this.#resume(site, tabId);
    // Not awaited: the popup goes on showing the progress meanwhile.
    void site
      .earnPastCap(tab.origin)
      .then((earned) => (earned ? this.#resume(site, tabId) : undefined));
  }

  async #resume(site: Site, tabId: number): Promise<void> {
    site.update({ trouble: undefined, noStockingUntil: 0, isVisited: true, pass: undefined });
    const tab = this.#tabs.get(tabId);
    if (tab?.site !== site.name) return;
    // A page that did load is left alone, since reloading could lose what the visitor has typed.
    const isReloading = tab.state === 'page-refused';
    this.#tabs.amend(tabId, site.name, { isLinked: false, isReloading });
    if (isReloading) await browser.tabs.reload(tabId);
    else if (tab.state !== 'no-gate') void site.stocking.fill(tab.origin, tab.challenge);
  }
}
