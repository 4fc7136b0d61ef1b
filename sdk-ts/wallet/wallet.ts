/** One site's tokens, and the limits that keep the site from marking or draining them. */

import { PosternError } from '../errors.js';
import { equalPublic, fromBase64url } from '../wire/bytes.js';
import { MAX_KEYS_A_DAY, MAX_KEYS_AT_ONCE, maxTokenSeconds } from '../wire/issuer-directory.js';
import { keyIdOf, parseToken } from '../wire/token.js';
import { type Contents, type Purse, parseContents } from './contents.js';
import { guarded, type Storage } from './storage.js';
import { exclusively } from './tab-lock.js';

const MAX_SPENDS_A_MINUTE = 12;
/** For one pass, and in a minute. So a site can neither empty nor count a large stock by asking. */
export const MAX_TOP_UPS = 15;
const SEEN_TOKEN_SECONDS = 600;
const DAY = 86_400;
const FAILURE = "the wallet's storage failed";

export interface Holding extends Omit<Purse, 'tokens'> {
  count: number;
}

export function countOf(holdings: readonly Holding[], keyClass?: string): number {
  return holdings
    .filter((holding) => keyClass === undefined || holding.keyClass === keyClass)
    .reduce((sum, { count }) => sum + count, 0);
}

export class Wallet {
  /** The keys that this object witnessed last. */
  named: readonly string[] | undefined;
  readonly #storage: Storage;
  readonly #name: string;
  readonly #now: () => number;

  /** `now` gives Unix seconds. */
  constructor(site: string, storage: Storage, now = (): number => Math.floor(Date.now() / 1000)) {
    this.#storage = storage;
    this.#name = `postern:${site}`;
    this.#now = now;
  }

  async balance(keyClass?: string): Promise<number> {
    return countOf(await this.holdings(), keyClass);
  }

  /** How many tokens are held under each key. */
  holdings(): Promise<Holding[]> {
    return this.#update(({ purses }) =>
      purses
        .map(({ tokens, ...purse }) => ({ ...purse, count: tokens.length }))
        .filter(({ count }) => count > 0),
    );
  }

  add(purse: Purse): Promise<void> {
    return this.#update(({ purses }) => merge(purses, purse));
  }

  /**
   * Notes the keys that the site names. Each extra key halves a visitor's anonymity set,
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
    this.named = keys;
  }

  /**
   * Removes and returns a token under one of `keys`: a member's if there is one, and of those the
   * first to expire. `earned` is added in the same step, so that no other client of the storage can
   * take it first.
   */
  async take(keys: readonly string[], earned?: Purse): Promise<string | undefined> {
    const taken = await this.#update(({ purses, spends }, now) => {
      if (earned) merge(purses, earned);
      if (spends.length >= MAX_SPENDS_A_MINUTE) return undefined;
      const usable = purses.filter(({ key, tokens }) => keys.includes(key) && tokens.length > 0);
      const token = usable.sort(inSpendingOrder)[0]?.tokens.pop();
      if (token !== undefined) spends.push(now);
      return { token };
    });
    if (taken) return taken.token;
    const message = `the site has asked for more than ${MAX_SPENDS_A_MINUTE} tokens in a minute`;
    throw new PosternError('spend-limit', message);
  }

  /**
   * A further token for a pass, if the limit allows one. It is never a member's: the site knows how
   * many it gave to whom, so their number could name the member.
   */
  takeForTopUp(keys: readonly string[]): Promise<string | undefined> {
    return this.#update((contents, now) => {
      const { purses, topUps = [] } = contents;
      if (topUps.length >= MAX_TOP_UPS) return undefined;
      const usable = purses.filter(
        ({ key, keyClass, tokens }) =>
          keyClass === 'work' && keys.includes(key) && tokens.length > 0,
      );
      const token = usable.sort(inSpendingOrder)[0]?.tokens.pop();
      if (token !== undefined) contents.topUps = [...topUps, now];
      return token;
    });
  }

  /** Whether a token that has just been taken is a member's. */
  isMemberToken(token: string): Promise<boolean> {
    return this.#update(({ purses }) => purseOf(token, purses)?.keyClass === 'member');
  }

  /**
   * Takes back a token that the gate refused without spending it. The site has seen it and would
   * know it again, so it is kept no longer than the pass that it should have bought.
   */
  restore(token: string, countedIn: 'spends' | 'topUps' = 'spends'): Promise<void> {
    return this.#update((contents, now) => {
      const { purses } = contents;
      const purse = purseOf(token, purses);
      if (purse === undefined) return;
      const own = purses.filter(({ key }) => key === purse.key).map(({ notAfter }) => notAfter);
      const notAfter = Math.min(...own, now + SEEN_TOKEN_SECONDS);
      merge(purses, { ...purse, notAfter, tokens: [token] });
      contents[countedIn]?.pop();
    });
  }

  #update<Result>(change: (contents: Contents, now: number) => Result): Promise<Result> {
    return exclusively(this.#storage, async (storage) => {
      const stored = await guarded(FAILURE, () => storage.get(this.#name));
      const [contents, now] = [parseContents(stored), this.#now()];
      const before = JSON.stringify(contents);
      dropStale(contents, now);
      const result = change(contents, now);
      const after = JSON.stringify(contents);
      if (after !== before) await guarded(FAILURE, () => storage.set(this.#name, after));
      return result;
    });
  }
}

function purseOf(token: string, purses: Purse[]): Purse | undefined {
  const { keyId } = parseToken(fromBase64url(token, 'the token'));
  return purses.find(({ key }) => equalPublic(keyIdOf(fromBase64url(key, 'a key')), keyId));
}

function inSpendingOrder(a: Purse, b: Purse): number {
  const membersFirst = Number(b.keyClass === 'member') - Number(a.keyClass === 'member');
  return membersFirst || a.notAfter - b.notAfter;
}

function merge(purses: Purse[], purse: Purse): void {
  const same = purses.find(({ key, notAfter }) => key === purse.key && notAfter === purse.notAfter);
  if (same) same.tokens.push(...purse.tokens);
  else purses.push({ ...purse, tokens: [...purse.tokens] });
}

/** For a wallet whose tokens were stored with whatever life the site named. New ones come capped. */
function capLives(contents: Contents, now: number): void {
  // Every issuance is a sighting, so no token is younger than the last one.
  const issuedBy =
    contents.sightings.length > 0 ? Math.max(...contents.sightings.map(({ at }) => at)) : now;
  for (const purse of contents.purses) {
    purse.notAfter = Math.min(purse.notAfter, issuedBy + maxTokenSeconds(purse.keyClass));
  }
  contents.isCapped = true;
}

function dropStale(contents: Contents, now: number): void {
  // Once only, or a clock that is behind would shorten every life.
  if (!contents.isCapped) capLives(contents, now);
  contents.sightings = contents.sightings.filter(({ at }) => now - at < DAY);
  const isRecent = (at: number): boolean => Math.abs(now - at) < 60;
  contents.spends = contents.spends.filter(isRecent);
  if (contents.topUps) contents.topUps = contents.topUps.filter(isRecent);
  // An empty purse stays while its last token may yet come back.
  contents.purses = contents.purses.filter(
    ({ notAfter, tokens }) => notAfter > now && tokens.length + contents.spends.length > 0,
  );
}

function tooManyKeys(limit: string): PosternError {
  const message = `the site has named more than ${limit}, which could be an attempt to recognise you`;
  return new PosternError('too-many-keys', message);
}
