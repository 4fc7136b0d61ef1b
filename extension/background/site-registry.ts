/** The sites that the visitor has allowed, and the options that apply to them. */

import { DEFAULT_SETTINGS, loadSettings, type Settings, saveSettings } from '../settings.js';
import { coalesce } from '../timers.js';
import { failureOf } from './failures.js';
import { KeyLookups } from './key-lookups.js';
import { Site, type SiteServices } from './site.js';
import { parseKept, type SiteRecord } from './site-record.js';
import { NOT_NEEDED, SolverScheduler } from './solver-scheduler.js';
import { Vault } from './vault.js';
import { type Charge, WorkBudget } from './work-budget.js';

const SITE_PREFIX = 'site:';
/** With "all onion sites" on, a stranger can bring any number of addresses. */
const MAX_UNCHOSEN_SITES = 100;

/** What `storage.session` holds about all sites together. */
interface Totals {
  charges?: Charge[];
  unchosenLookups?: number[];
}

export class SiteRegistry {
  readonly scheduler: SolverScheduler;
  #settings: Settings;
  readonly #sites = new Map<string, Site>();
  readonly #budget: WorkBudget;
  readonly #services: SiteServices;
  readonly #onChange: (site: string) => void;

  /** Picks up where the background page left off when it was last shut down. */
  static async load(onChange: (site: string) => void): Promise<SiteRegistry> {
    const [settings, session] = await Promise.all([loadSettings(), browser.storage.session.get()]);
    const sites = new SiteRegistry(settings, session, onChange);
    for (const [key, record] of Object.entries<SiteRecord>(session)) {
      if (key.startsWith(SITE_PREFIX)) sites.#add(key.slice(SITE_PREFIX.length), record);
    }
    return sites;
  }

  private constructor(settings: Settings, session: Totals, onChange: (site: string) => void) {
    this.#settings = settings;
    this.#onChange = onChange;
    this.#budget = new WorkBudget(session.charges);
    const onWork = (site: string): void => {
      if (!this.scheduler.workFor(site))
        void browser.storage.session.set({ charges: this.#budget.charges });
      onChange(site);
    };
    this.scheduler = new SolverScheduler(this.#budget, () => this.#settings.capSeconds, onWork);
    this.#services = {
      scheduler: this.scheduler,
      vault: new Vault(browser.storage.local),
      lookups: new KeyLookups(this.#budget, () => this.#settings, session.unchosenLookups),
      via: () => this.#settings.via,
      save: (site) => this.#save(site),
    };
  }

  get hasDirectories(): boolean {
    return this.#settings.directories.length > 0;
  }

  /** The site, if it is allowed and in memory. This is all that most requests cost. */
  active(name: string): Site | undefined {
    const site = this.#sites.get(name);
    return site?.record.allowed || this.#settings.allSites ? site : undefined;
  }

  /** The site if it is allowed: by a click, by being kept on disk, or by the option for all sites. */
  async allowed(name: string): Promise<Site | undefined> {
    if (!this.#sites.has(name)) {
      const record = (await this.#readKept(name)) ?? (this.#settings.allSites ? {} : undefined);
      if (record && !this.#sites.has(name)) this.#add(name, record);
    }
    return this.active(name);
  }

  async allow(name: string): Promise<Site> {
    const site = (await this.allowed(name)) ?? this.#sites.get(name) ?? this.#add(name, {});
    site.update({ allowed: true });
    return site;
  }

  async setKept(name: string, kept: boolean): Promise<void> {
    const site = await this.allow(name);
    const { vault } = this.#services;
    site.update({ kept });
    if (!kept) return vault.remove(name);
    await site.writeToDisk().catch((error: unknown) => {
      // Otherwise every later use of the wallet would fail in the same way.
      site.update({ kept: false });
      throw error;
    });
  }

  async forget(name: string): Promise<void> {
    await Promise.all([this.#drop(name), this.#services.vault.remove(name)]);
  }

  async forgetEverything(): Promise<void> {
    this.#settings = DEFAULT_SETTINGS;
    await Promise.all([...this.#sites.keys()].map((name) => this.forget(name)));
    this.#budget.clear();
    await Promise.all([browser.storage.local.clear(), browser.storage.session.clear()]);
  }

  async changeSettings(settings: Settings): Promise<void> {
    this.#settings = settings;
    await saveSettings(settings);
    const disallowed = [...this.#sites.keys()].filter((name) => !this.active(name));
    await Promise.all(disallowed.map((name) => this.#drop(name)));
    for (const name of this.#sites.keys()) this.#onChange(name);
  }

  async #readKept(name: string): Promise<SiteRecord | undefined> {
    try {
      const kept = await this.#services.vault.read(name);
      return kept === undefined ? undefined : { allowed: true, kept: true, ...parseKept(kept) };
    } catch (error) {
      // Not marked as kept, so that what cannot be read is not overwritten either.
      return { allowed: true, trouble: { last: failureOf(error), at: Date.now(), strikes: 0 } };
    }
  }

  #add(name: string, record: SiteRecord): Site {
    const unchosen = [...this.#sites.values()].filter((site) => !site.record.allowed);
    // Links to new addresses must not push out the sites that the visitor opened.
    const oldest = unchosen.find((site) => !site.record.isVisited) ?? unchosen[0];
    if (oldest && unchosen.length >= MAX_UNCHOSEN_SITES) void this.#drop(oldest.name);
    const site = new Site(name, record, this.#services);
    this.#sites.set(name, site);
    return site;
  }

  async #drop(name: string): Promise<void> {
    this.#sites.get(name)?.retire();
    this.#sites.delete(name);
    this.scheduler.end(name, NOT_NEEDED);
    await browser.storage.session.remove(SITE_PREFIX + name);
    this.#onChange(name);
  }

  #save(site: Site): void {
    coalesce(SITE_PREFIX + site.name, () => {
      if (this.#sites.get(site.name) !== site) return;
      void browser.storage.session.set({ [SITE_PREFIX + site.name]: site.record });
    });
    this.#onChange(site.name);
  }
}
