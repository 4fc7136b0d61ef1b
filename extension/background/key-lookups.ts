/** The lookups that the extension makes unasked, to check sites' keys. */

import type { PendingReport } from '../../sdk-ts/lookup/key-check.js';
import { askDirectories } from '../directories.js';
import type { Settings } from '../settings.js';
import { keepingAwake } from '../timers.js';
import type { WorkBudget } from './work-budget.js';

/** With "all onion sites" on, a stranger can bring any number of addresses. */
const MAX_UNCHOSEN_AN_HOUR = 60;
/** Sites that the visitor has only been led to leave the rest to those that they opened. */
const MAX_LINKED_AN_HOUR = 30;
const HOUR_MS = 3_600_000;

export class KeyLookups {
  readonly #budget: WorkBudget;
  readonly #settings: () => Settings;
  /** The times of recent lookups for sites that the visitor did not choose. */
  #unchosen: number[];

  constructor(budget: WorkBudget, settings: () => Settings, unchosen: number[] = []) {
    this.#budget = budget;
    this.#settings = settings;
    this.#unchosen = unchosen;
  }

  get directories(): string[] {
    return this.#settings().directories;
  }

  /**
   * A lookup of its own at each directory, so that none can hold back another's answer. All start
   * now, and none learns of another's result.
   */
  run(site: string, isChosen: boolean, signal: AbortSignal, isLinked = false): PendingReport[] {
    if (!isChosen && !this.#admitsUnchosen(isLinked)) return [];
    return this.directories.map((directory) => this.#ask(directory, site, signal, isLinked));
  }

  async #ask(
    directory: string,
    site: string,
    signal: AbortSignal,
    isLinked: boolean,
  ): PendingReport {
    const settings = this.#settings();
    // An equal share of one site's cap. The cap for all sites does not cut it short, since what
    // they use depends on what other directories have answered.
    const share = settings.capSeconds / settings.directories.length;
    const account = `directory ${directory}`;
    const charge = (seconds: number): number => {
      this.#budget.charge(account, seconds, isLinked);
      return share - this.#budget.secondsUsed(account, isLinked);
    };
    const alone = { ...settings, directories: [directory] };
    try {
      const result = await keepingAwake(() => askDirectories(site, alone, { charge, signal }));
      return result.directories[0];
    } catch {
      return undefined;
    } finally {
      void browser.storage.session.set({ charges: this.#budget.charges });
    }
  }

  #admitsUnchosen(isLinked: boolean): boolean {
    this.#unchosen = this.#unchosen.filter((at) => Date.now() - at < HOUR_MS);
    if (this.#unchosen.length >= (isLinked ? MAX_LINKED_AN_HOUR : MAX_UNCHOSEN_AN_HOUR))
      return false;
    this.#unchosen.push(Date.now());
    void browser.storage.session.set({ unchosenLookups: this.#unchosen });
    return true;
  }
}
