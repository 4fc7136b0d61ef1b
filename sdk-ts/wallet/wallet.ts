/** One site's tokens, and the limits that keep the site from marking or draining them. */

import { messageOf, PosternError } from '../errors.js';
import { MAX_KEYS_A_DAY, MAX_KEYS_AT_ONCE } from '../wire/issuer-directory.js';
import { type Contents, type Purse, parseContents } from './contents.js';
import { exclusively, type Storage } from './storage.js';

const MAX_SPENDS_A_MINUTE = 12;
const DAY = 86_400;

export interface Holding extends Omit<Purse, 'tokens'> {
  count: number;
}

export class Wallet {
  readonly #storage: Storage;
  readonly #name: string;
  readonly #now: () => number;

  /** `now` gives Unix seconds. */
  constructor(site: string, storage: Storage, now = (): number => Math.floor(Date.now() / 1000)) {
    this.#storage = storage;
    this.#name = `postern:${site}`;
    this.#now = now;
  }

  balance(): Promise<number> {
    return this.#update(({ purses }) => purses.reduce((sum, { tokens }) => sum + tokens.length, 0));
  }

  /** How many tokens are held under each key. */
  holdings(): Promise<Holding[]> {
    return this.#update(({ purses }) =>
      purses.map(({ tokens, ...purse }) => ({ ...purse, count: tokens.length })),
    );
  }

  add(purse: Purse): Promise<void> {
    return this.#update(({ purses }) => merge(purses, purse));
  }

  /**
   * Notes the keys that the site names. Each extra key halves the crowd that a visitor hides in,
   * so too many stop all business with the site until the sightings are a day old.
   */
  async witness(keys: readonly string[]): Promise<void> {
    const distinct = new Set(keys);
    if (distinct.size > MAX_KEYS_AT_ONCE) throw tooManyKeys(`${MAX_KEYS_AT_ONCE} keys at once`);
    const seen = await this.#update((contents, now) => {
      if (contents.sightings.length <= MAX_KEYS_A_DAY) {
        const others = contents.sightings.filter(({ key }) => !distinct.has(key));
        contents.sightings = [...others, ...Array.from(distinct, (key) => ({ key, at: now }))];
      }
      return contents.sightings.length;
    });
    if (seen > MAX_KEYS_A_DAY) throw tooManyKeys(`${MAX_KEYS_A_DAY} keys in a day`);
  }

  /**
   * Removes and returns the token that expires first among those under one of `keys`. `earned` is
   * added in the same step, so that no other client of the storage can take it first.
   */
  async take(keys: readonly string[], earned?: Purse): Promise<string | undefined> {
    const taken = await this.#update(({ purses, spends }, now) => {
      if (earned) merge(purses, earned);
      if (spends.length >= MAX_SPENDS_A_MINUTE) return undefined;
      const usable = purses.filter(({ key }) => keys.includes(key));
      const token = usable.sort((a, b) => a.notAfter - b.notAfter)[0]?.tokens.pop();
      if (token !== undefined) spends.push(now);
      return { token };
    });
    if (taken) return taken.token;
    const message = `the site has asked for more than ${MAX_SPENDS_A_MINUTE} tokens in a minute`;
    throw new PosternError('spend-limit', message);
  }

  #update<Result>(change: (contents: Contents, now: number) => Result): Promise<Result> {
    return exclusively(this.#storage, async () => {
      const stored = await guarded(() => this.#storage.get(this.#name));
      const [contents, now] = [parseContents(stored), this.#now()];
      const before = JSON.stringify(contents);
      dropStale(contents, now);
      const result = change(contents, now);
      const after = JSON.stringify(contents);
      if (after !== before) await guarded(() => this.#storage.set(this.#name, after));
      return result;
    });
  }
}

function merge(purses: Purse[], purse: Purse): void {
  const same = purses.find(({ key }) => key === purse.key);
  if (same) same.tokens.push(...purse.tokens);
  else purses.push({ ...purse, tokens: [...purse.tokens] });
}

function dropStale(contents: Contents, now: number): void {
  contents.purses = contents.purses.filter(
    ({ notAfter, tokens }) => notAfter > now && tokens.length > 0,
  );
  contents.sightings = contents.sightings.filter(({ at }) => now - at < DAY);
  contents.spends = contents.spends.filter((at) => Math.abs(now - at) < 60);
}

async function guarded<Result>(access: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await access();
  } catch (cause) {
    throw new PosternError('storage', `the wallet's storage failed: ${messageOf(cause)}`, {
      cause,
    });
  }
}

function tooManyKeys(limit: string): PosternError {
  const message = `the site has named more than ${limit}, which could be an attempt to recognise you`;
  return new PosternError('too-many-keys', message);
}
