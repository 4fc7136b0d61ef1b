/** The key check for the SDK and the commands: its lookups, and the lists in their storage. */

import pLimit from 'p-limit';
import type { KeyGuard } from '../client/issuance.js';
import { parseDirectory } from '../net/directory-url.js';
import type { SocketTransport } from '../net/transport.js';
import { loadOnion, parseAddress } from '../onion/module.js';
import { Periods } from '../onion/periods.js';
import { openRoute, type RouteOptions } from '../relay/route.js';
import type { Storage } from '../wallet/storage.js';
import { KeyCheck, type PendingReport } from './key-check.js';
import { checkDirectories, type LookupSettings, lookUp } from './lookup.js';
import { loadLists, saveLists } from './saved-lists.js';

interface DirectoryGuardOptions extends LookupSettings, RouteOptions {
  site: string;
  storage: Storage;
  /** A circuit of its own. */
  createTransport(): SocketTransport;
}

/** A lookup outlasts the call that started it, and must not keep a process alive for long. */
const LOOKUP_MS = 60_000;

export class DirectoryGuard implements KeyGuard {
  readonly #options: DirectoryGuardOptions;
  readonly #check: KeyCheck;
  readonly #saving = pLimit(1);

  /** Throws on a mistake in the options, which would otherwise pass for a lookup that failed. */
  static async open(options: DirectoryGuardOptions): Promise<DirectoryGuard> {
    const { directories, site, periodMinutes } = options;
    for (const directory of checkDirectories(directories)) parseDirectory(directory);
    const onion = await loadOnion();
    parseAddress(onion, site);
    void new Periods(onion, periodMinutes);
    const guard = new DirectoryGuard(options);
    await guard.#load();
    return guard;
  }

  private constructor(options: DirectoryGuardOptions) {
    const directories = [...new Set(options.directories.map(String))];
    this.#options = options;
    const record = { named: [], seen: [], lists: [] };
    this.#check = new KeyCheck(record, {
      directories: () => directories,
      lookUp: () => directories.map((directory) => this.#ask(directory)),
      // A failure shows when the next token is due, which saves again.
      onChange: () => void this.#save().catch(() => {}),
      now: () => Date.now() / 1000,
    });
  }

  /** Notes a use of the site. Nothing else causes known keys to be looked up again. */
  noteUse(): void {
    this.#check.notePage();
  }

  async beforeSpending(keys: string[]): Promise<void> {
    await this.#load();
    await this.#check.beforeSpending(keys);
    await this.#save();
  }

  async beforeIssuance(key: Parameters<KeyGuard['beforeIssuance']>[0]): Promise<void> {
    await this.#load();
    await this.#check.beforeIssuance(key);
    await this.#save();
  }

  /** A lookup of its own at each directory, so that none can hold back another's answer. */
  async #ask(url: string): PendingReport {
    const { site, createTransport } = this.#options;
    const signal = AbortSignal.timeout(LOOKUP_MS);
    const settings = { ...this.#options, directories: [url], signal };
    try {
      const { result } = await lookUp(site, settings, openRoute(settings, createTransport));
      const [report] = result.directories;
      return report && { ...report, url };
    } catch {
      return undefined;
    }
  }

  /** Before each decision, since another client of the storage may have had a list. */
  async #load(): Promise<void> {
    const saved = await loadLists(this.#options.storage, this.#options.site);
    if (saved) this.#check.restore(saved);
  }

  #save(): Promise<void> {
    return this.#saving(async () => {
      const { saved } = this.#check;
      if (saved) await saveLists(this.#options.storage, this.#options.site, saved);
    });
  }
}
