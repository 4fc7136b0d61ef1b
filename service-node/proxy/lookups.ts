/** What the directories said of each address. When they are asked again depends on the clock alone. */

import type { Found } from '../../sdk-ts/lookup/lookup.js';
import type { Stopwatch } from '../common/clock.js';

/** A page can name any number of addresses. */
const MAX_ADDRESSES = 256;
const AT_ONCE = 4;
/** In refresh intervals: until then, a connection goes ahead on the last answer while we ask again. */
const STILL_USABLE = 10;

interface Entry {
  answer?: { found: Found; at: number };
  pending?: Promise<Found> | undefined;
}

interface LookupDeps {
  lookUp(address: string): Promise<Found>;
  refreshSeconds: number;
  stopwatch: Stopwatch;
  /** Told of each answer, since a connection may have gone ahead on the one before. */
  onAnswer(address: string, found: Found): void;
  /** Told of a failure that no caller hears of. */
  onFailure(error: unknown): void;
}

export class Lookups {
  readonly #deps: LookupDeps;
  /** Least recently used first. */
  readonly #entries = new Map<string, Entry>();
  readonly #lanes: Promise<unknown>[] = Array.from({ length: AT_ONCE }, async () => {});
  #started = 0;

  constructor(deps: LookupDeps) {
    this.#deps = deps;
  }

  /** Absence is remembered like presence: asking again sooner would tell a directory the result. */
  async get(address: string): Promise<Found> {
    const { refreshSeconds, stopwatch, onFailure } = this.#deps;
    const entry = this.#entryFor(address);
    const { answer } = entry;
    const age = (stopwatch() - (answer?.at ?? 0)) / 1000 / refreshSeconds;
    if (answer && age < 1) return answer.found;

    entry.pending ??= this.#ask(address, entry);
    if (answer === undefined) return entry.pending;
    // Tor judges whether an old descriptor is still good.
    const refreshed = entry.pending.catch((error: unknown) => {
      onFailure(error);
      return answer.found;
    });
    return age < STILL_USABLE && answer.found.descriptors.length > 0 ? answer.found : refreshed;
  }

  /** The last answer, however old, without asking. */
  peek(address: string): Found | undefined {
    return this.#entries.get(address)?.answer?.found;
  }

  clear(): void {
    for (const [address, entry] of this.#entries) {
      if (entry.pending) delete entry.answer;
      else this.#entries.delete(address);
    }
  }

  #entryFor(address: string): Entry {
    const entry = this.#entries.get(address) ?? {};
    this.#entries.delete(address);
    if (this.#entries.size >= MAX_ADDRESSES) {
      const [idle] = [...this.#entries].find(([, { pending }]) => !pending) ?? [];
      if (idle === undefined) throw new Error(`${MAX_ADDRESSES} lookups are waiting already`);
      this.#entries.delete(idle);
    }
    this.#entries.set(address, entry);
    return entry;
  }

  async #ask(address: string, entry: Entry): Promise<Found> {
    const lane = this.#started++ % AT_ONCE;
    const lookup = Promise.resolve(this.#lanes[lane]).then(() => this.#deps.lookUp(address));
    this.#lanes[lane] = lookup.catch(() => {});
    try {
      entry.answer = { found: await lookup, at: this.#deps.stopwatch() };
      this.#deps.onAnswer(address, entry.answer.found);
      return entry.answer.found;
    } finally {
      entry.pending = undefined;
    }
  }
}
