/** The lookups that the extension makes unasked, to check sites' keys. */

import type { DirectoryReport } from '../../sdk-ts/lookup/result.js';
import { askDirectories } from '../directories.js';
import type { Settings } from '../settings.js';
import { keepingAwake } from './keep-awake.js';
import type { WorkBudget } from './work-budget.js';

/** The gates of all directories together get one site's time cap. */
const ACCOUNT = 'directories';
/** With "all onion sites" on, a stranger can bring any number of addresses. */
const MAX_UNCHOSEN_AN_HOUR = 60;
const HOUR_MS = 3_600_000;

export class KeyLookups {
  readonly #budget: WorkBudget;
  readonly #settings: () => Settings;
  /** When those for sites that the visitor did not choose were made. */
  #unchosen: number[];

  constructor(budget: WorkBudget, settings: () => Settings, unchosen: number[] = []) {
    this.#budget = budget;
    this.#settings = settings;
    this.#unchosen = unchosen;
  }

  get directories(): string[] {
    return this.#settings().directories;
  }

  /** A lookup that fails, or may not be made, has no reports. */
  async run(site: string, isChosen: boolean, signal: AbortSignal): Promise<DirectoryReport[]> {
    if (!isChosen && !this.#admitsUnchosen()) return [];
    const settings = this.#settings();
    const charge = (seconds: number): number => {
      this.#budget.charge(ACCOUNT, seconds);
      return this.#budget.secondsLeft(ACCOUNT, settings.capSeconds);
    };
    try {
      const result = await keepingAwake(() => askDirectories(site, settings, { charge, signal }));
      return result.directories;
    } catch {
      return [];
    } finally {
      void browser.storage.session.set({ charges: this.#budget.charges });
    }
  }

  #admitsUnchosen(): boolean {
    this.#unchosen = this.#unchosen.filter((at) => Date.now() - at < HOUR_MS);
    if (this.#unchosen.length >= MAX_UNCHOSEN_AN_HOUR) return false;
    this.#unchosen.push(Date.now());
    void browser.storage.session.set({ unchosenLookups: this.#unchosen });
    return true;
  }
}
