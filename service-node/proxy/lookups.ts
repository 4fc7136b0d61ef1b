/** What the directories said of each address. When they are asked again depends on the clock alone. */

import pLimit from 'p-limit';
import { lru } from 'tiny-lru';
import type { Found } from '../../sdk-ts/lookup/result.js';
import type { Stopwatch } from '../common/clock.js';

/** A page can name any number of addresses. */
const MAX_ADDRESSES = 256;
const AT_ONCE = 4;
/** In refresh intervals: until then, a connection goes ahead on the last answer while we ask again. */
const STILL_USABLE = 10;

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
  readonly #answers = lru<{ found: Found; at: number }>(MAX_ADDRESSES);
  readonly #pending = new Map<string, Promise<Found>>();
  readonly #limit = pLimit(AT_ONCE);

  constructor(deps: LookupDeps) {
    this.#deps = deps;
  }

  /** Absence is remembered like presence: asking again sooner would tell a directory the result. */
  async get(address: string): Promise<Found> {
    const { refreshSeconds, stopwatch, onFailure } = this.#deps;
    const answer = this.#answers.get(address);
    const age = (stopwatch() - (answer?.at ?? 0)) / 1000 / refreshSeconds;
    if (answer && age < 1) return answer.found;
    const pending = this.#pending.get(address) ?? this.#ask(address);
    if (answer === undefined) return pending;
    // Tor judges whether an old descriptor is still good.
    const refreshed = pending.catch((error: unknown) => {
      onFailure(error);
      return answer.found;
    });
    return age < STILL_USABLE && answer.found.descriptors.length > 0 ? answer.found : refreshed;
  }

  /** The last answer, however old, without asking. */
  peek(address: string): Found | undefined {
    return this.#answers.peek(address)?.found;
  }

  clear(): void {
    this.#answers.clear();
  }

  #ask(address: string): Promise<Found> {
    if (this.#pending.size >= MAX_ADDRESSES) {
      return Promise.reject(new Error(`${MAX_ADDRESSES} lookups are waiting already`));
    }
    const lookup = this.#limit(async () => {
      const found = await this.#deps.lookUp(address);
      this.#answers.set(address, { found, at: this.#deps.stopwatch() });
      this.#deps.onAnswer(address, found);
      return found;
    }).finally(() => this.#pending.delete(address));
    this.#pending.set(address, lookup);
    return lookup;
  }
}
