/**
 * A lock that all tabs and Workers of an origin share, and under which `localStorage` is current.
 *
 * It is an IndexedDB transaction, since an insecure origin has no Web Locks. A lock alone is not
 * enough: each process has its own copy of `localStorage`, and hears of others' writes later, in
 * their order. So a writer ends by putting a random stamp in both places, and the next holder waits
 * until its copy has that stamp. This covers any storage that keeps its values in `localStorage`.
 */

import pLimit, { type LimitFunction } from 'p-limit';
import { randomBytes, toBase64url } from '../wire/bytes.js';
import { openStore, resultOf } from './indexed-db.js';
import type { Storage } from './storage.js';

type Action<Result> = (storage: Storage) => Promise<Result>;

interface LastWrite {
  stamp: string;
  /** By `Date.now`. */
  at: number;
}

const NAME = 'postern-lock';
/** A stamp that has not come after this long is lost. */
const MAX_LAG_MS = 5000;

const mutexes = new WeakMap<Storage, LimitFunction>();
const unsharedStorages = new WeakSet<Storage>();

/** Promises that no other tab or page uses `storage`, which saves taking a lock at each use. */
export function unshared(storage: Storage): Storage {
  unsharedStorages.add(storage);
  return storage;
}

/**
 * Runs one read-and-write at a time, in all tabs, so that no token is handed out twice or lost.
 * `action` writes through the storage that it is given, so that the next tab waits for the write.
 */
export function exclusively<Result>(storage: Storage, action: Action<Result>): Promise<Result> {
  const isShared = !unsharedStorages.has(storage) && storage.constructor !== Map;
  const mutex = mutexes.get(storage) ?? pLimit(1);
  mutexes.set(storage, mutex);
  return mutex(() => (isShared ? withTabLock(storage, action) : action(storage)));
}

/** Outside a browser there is nothing to lock. */
async function withTabLock<Result>(storage: Storage, action: Action<Result>): Promise<Result> {
  const held = await acquire().catch(() => undefined);
  if (held === undefined) {
    const locks = globalThis.navigator?.locks;
    return locks ? locks.request(NAME, () => action(storage)) : action(storage);
  }

  let hasWritten = false;
  const result = action({
    get: (key) => storage.get(key),
    set(key, value) {
      hasWritten = true;
      return storage.set(key, value);
    },
  });
  let hasEnded = false;
  const end = (): void => {
    hasEnded = true;
  };
  result.then(end, end);
  try {
    // A transaction lasts only while it has a request under way.
    while (!hasEnded) await resultOf(held.get(NAME));
    if (hasWritten) leaveStamp(held);
  } catch {
    // The site's data was cleared, or there is no `localStorage` or no room in it. What `action`
    // did stands, so its result must not be lost.
  }
  return result;
}

async function acquire(): Promise<IDBObjectStore | undefined> {
  if (!globalThis.indexedDB) return undefined;
  const store = await openStore(NAME, 'readwrite', 'relaxed');
  const since = Date.now();
  for (;;) {
    // The request is also the pause between two looks: a tab in the background has slow timers.
    const last = await resultOf<LastWrite | undefined>(store.get(NAME));
    if (last === undefined || !globalThis.localStorage) return store;
    const stamp = localStorage.getItem(NAME);
    if (stamp === last.stamp) return store;
    // With no stamp at all it has most likely been cleared, so only a recent write is waited for.
    if (Math.abs(Date.now() - (stamp === null ? last.at : since)) > MAX_LAG_MS) store.delete(NAME);
  }
}

function leaveStamp(store: IDBObjectStore): void {
  const last: LastWrite = { stamp: toBase64url(randomBytes(12)), at: Date.now() };
  localStorage.setItem(NAME, last.stamp);
  store.put(last, NAME);
}
