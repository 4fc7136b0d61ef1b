/**
 * Compares one site's keys with its commitments.
 *
 * A directory can damage a chosen record and watch whether a second lookup follows. So a lookup starts
 * only for a key not seen before, for a change of directories or by the clock, and never for a result.
 */

import { resolvesWithin } from '../common/async.js';
import { PosternError } from '../errors.js';
import { MIN_KEY_SECONDS } from '../wire/issuer-directory.js';
import {
  type CommittedLists,
  continues,
  type KeyStatus,
  statusOfIssuing,
  statusOfNamed,
} from './key-status.js';
import type { DirectoryReport, TokenKey } from './result.js';
import { expectsList, isRecent, type SavedLists } from './saved-lists.js';

/** Lookups are numbered in the order in which they start, as rounds. */
export interface KeyRecord {
  last?: { round: number; at: number; directories: string };
  /** The keys that the site named last. */
  named: string[];
  seen: Sighting[];
  lists: (SavedLists['lists'][number] & { round: number })[];
  /** When a directory last gave a list. It outlasts a change of directories. */
  listedAt?: number;
}

interface Sighting {
  key: string;
  /** The first round that started after it was seen. */
  round: number;
  /** When the site last showed it. */
  at: number;
  /** The last issuance under it. */
  issued?: { keyClass: string; at: number };
}

/** Never rejects: a lookup that fails has no report. */
export type PendingReport = Promise<DirectoryReport | undefined>;

interface KeyCheckServices {
  /** As origins. */
  directories(): string[];
  /** One for each directory that is asked. */
  lookUp(): PendingReport[];
  onChange(): void;
  /** Unix seconds. */
  now(): number;
}

export const REFRESH_SECONDS = 1800;
export const MAX_WAIT_MS = 20_000;
/** Twice what the wallet lets a site name in a day. That limit also bounds the rate of lookups. */
const MAX_SEEN = 16;
/** A list that is read this long after a key was shown may rightly have dropped it. */
const RETIRED_AFTER_SECONDS = 3600;

export class KeyCheck {
  readonly #record: KeyRecord;
  readonly #services: KeyCheckServices;
  readonly #waits = new Set<Promise<unknown>>();

  constructor(record: KeyRecord, services: KeyCheckServices) {
    this.#record = record;
    this.#services = services;
  }

  /** A token has to wait, because the keys are being looked up. */
  get isChecking(): boolean {
    return this.#waits.size > 0;
  }

  /** Undefined until the site has named a key. */
  get status(): KeyStatus | undefined {
    const { named } = this.#record;
    return named.length > 0 ? this.statusOf(named) : undefined;
  }

  /** What to store beside the tokens. Undefined if the site has had no list. */
  get saved(): SavedLists | undefined {
    const { listedAt, seen } = this.#record;
    const lists = this.#record.lists.map((list) => {
      const unlisted = seen
        .filter((it) => isTimely(list, it) && !list.keys.some(({ key }) => key === it.key))
        .map(({ key }) => key);
      return unlisted.length > 0 ? { ...list, unlisted } : list;
    });
    return listedAt === undefined ? undefined : { listedAt, lists };
  }

  /** Takes in stored lists, unless newer ones are held. They are older than any key that is seen. */
  restore({ listedAt, lists }: SavedLists): void {
    const record = this.#record;
    if (listedAt <= (record.listedAt ?? -Infinity)) return;
    const isHeld = (url: string): boolean => record.lists.some((list) => list.url === url);
    record.listedAt = listedAt;
    const missing = lists.filter(({ url }) => !isHeld(url));
    record.lists.push(...missing.map((list) => ({ ...list, round: 0 })));
  }

  /** Whether a token may be spent under `keys`, by what is known now. */
  allows(keys: readonly string[]): boolean {
    return this.#objectionTo(this.statusOf(keys)) === undefined;
  }

  statusOf(keys: readonly string[]): KeyStatus {
    const statuses = keys.map((key) =>
      this.#judge(key, (lists) => {
        // A lookup can end after the wait, when tokens have been taken already.
        const issued = this.#sightingOf(key)?.issued;
        return issued
          ? statusOfIssuing(lists, { key, ...issued }, issued.at)
          : statusOfNamed(lists, [key]);
      }),
    );
    if (statuses.includes('contradicted')) return 'contradicted';
    return statuses.includes('unchecked') ? 'unchecked' : 'confirmed';
  }

  /** A page of the site has come, naming `keys` or none. Only this looks old keys up again. */
  notePage(keys: string[] = []): void {
    if (keys.length > 0) this.#record.named = keys;
    const age = Math.abs(this.#services.now() - (this.#record.last?.at ?? 0));
    this.#note(keys, age >= REFRESH_SECONDS);
  }

  noteChallenge(keys: string[]): void {
    this.#record.named = keys;
    this.#note(keys);
  }

  /** Throws if no token may be spent under `keys`. */
  async beforeSpending(keys: string[]): Promise<void> {
    this.noteChallenge(keys);
    await Promise.all(this.#waits);
    this.#require(this.statusOf(keys));
  }

  /** Throws if no token may be taken under the key. */
  async beforeIssuance({ key, keyClass }: Pick<TokenKey, 'key' | 'keyClass'>): Promise<void> {
    this.#note([key]);
    await Promise.all(this.#waits);
    const at = this.#services.now();
    const status = this.#judge(key, (lists) => statusOfIssuing(lists, { key, keyClass }, at));
    // The last key of an old list would stay current for ever.
    const isStale = !isRecent(this.#record.listedAt ?? at, at);
    this.#require(isStale && status === 'confirmed' ? 'unchecked' : status);
    const sighting = this.#sightingOf(key);
    if (sighting) sighting.issued = { keyClass, at };
  }

  #require(status: KeyStatus): void {
    const objection = this.#objectionTo(status);
    if (objection) throw objection;
  }

  /** Once a site has had a list, it must gain nothing from a lookup that fails, as under a flood. */
  #objectionTo(status: KeyStatus): PosternError | undefined {
    if (status === 'contradicted') {
      const message =
        'the site shows a key that is not the one it has published, which could mark you';
      return new PosternError('key-contradicted', message);
    }
    const { directories, now } = this.#services;
    const needsList = directories().length > 0 && expectsList(this.#record.listedAt, now());
    if (status === 'confirmed' || !needsList) return undefined;
    const message = 'the site has published its keys before, but no directory confirms this one';
    return new PosternError('key-unconfirmed', message);
  }

  /** A list from before the key appeared, or from long after it was last shown, can only confirm. */
  #judge(key: string, judge: (lists: CommittedLists) => KeyStatus): KeyStatus {
    const chosen = this.#services.directories();
    const held = this.#record.lists.filter(({ url }) => chosen.includes(url));
    const seen = this.#sightingOf(key);
    if (held.some(({ unlisted }) => unlisted?.includes(key))) return 'contradicted';
    const timely = held.filter((list) => seen && isTimely(list, seen));
    const lists = timely.length > 0 ? timely : held;
    const status = judge(lists.map(({ keys }) => keys));
    const now = this.#services.now();
    if (status === 'confirmed' && lists.every((list) => mayHaveBeenBrief(list, key, now))) {
      return 'unchecked';
    }
    // An honest rotation may have cut a listed key short since it was last shown.
    const mayBeVoid = timely.every(
      ({ at, keys }) => seen && at > seen.at && keys.some((entry) => entry.key === key),
    );
    return status === 'contradicted' && (timely.length === 0 || mayBeVoid) ? 'unchecked' : status;
  }

  #sightingOf(key: string): Sighting | undefined {
    return this.#record.seen.find((sighting) => sighting.key === key);
  }

  #note(keys: readonly string[], isDue = false): void {
    const record = this.#record;
    const directories = this.#services.directories().join(' ');
    if (directories === '' || keys.length + record.named.length + record.seen.length === 0) return;
    const at = this.#services.now();
    for (const sighting of record.seen) if (keys.includes(sighting.key)) sighting.at = at;
    const unseen = [...new Set(keys)].filter((key) => !this.#sightingOf(key));
    const isNews = unseen.length > 0 || directories !== record.last?.directories;
    if (!isNews && !isDue) return;

    const round = (record.last?.round ?? 0) + 1;
    record.last = { round, at, directories };
    record.seen = [
      ...record.seen.filter(({ key }) => !keys.includes(key)),
      ...record.seen.filter(({ key }) => keys.includes(key)),
      ...unseen.map((key) => ({ key, round, at })),
    ].slice(-MAX_SEEN);
    const lookups = this.#services.lookUp().map(async (lookup) => {
      const report = await lookup;
      if (report) this.#take(report, round, at);
      this.#services.onChange();
    });
    // Wait for every directory, since the first to answer may collude with the site. Wait for known
    // keys too, since only a later list can show that a key was current only briefly.
    this.#waitFor(Promise.all(lookups));
    this.#services.onChange();
  }

  #waitFor(lookups: Promise<unknown>): void {
    const wait = resolvesWithin(Promise.allSettled([lookups]), MAX_WAIT_MS).then(() => {
      this.#waits.delete(wait);
      this.#services.onChange();
    });
    this.#waits.add(wait);
  }

  /** Keeps a directory's list until it gives a newer one. An answer without a list changes nothing. */
  #take({ url, tokenKeys }: DirectoryReport, round: number, at: number): void {
    const record = this.#record;
    const held = record.lists.find((list) => list.url === url);
    if (tokenKeys !== null && !(held && held.round > round)) {
      const keys = held && continues(held.keys, tokenKeys) ? held.keys : tokenKeys;
      record.lists = [...record.lists.filter((list) => list !== held), { url, round, at, keys }];
      record.listedAt = Math.max(at, record.listedAt ?? at);
    }
    const chosen = this.#services.directories();
    record.lists = record.lists.filter((list) => chosen.includes(list.url));
  }
}

function isTimely({ round, at }: KeyRecord['lists'][number], seen: Sighting): boolean {
  return round >= seen.round && at < seen.at + RETIRED_AFTER_SECONDS;
}

/**
 * Whether a rotated-in key was new when the list was read, and no list has come since. A site
 * could have replaced it at once, and then stopped publishing. Scheduled keys start on the hour.
 */
function mayHaveBeenBrief(list: KeyRecord['lists'][number], key: string, now: number): boolean {
  const start = list.keys.find((entry) => entry.key === key)?.notBefore ?? 0;
  const provenAt = start + MIN_KEY_SECONDS;
  return start % 3600 !== 0 && list.at < provenAt && now > provenAt + REFRESH_SECONDS;
}
