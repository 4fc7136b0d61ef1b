import { withTabLock } from './tab-lock.js';
import { adaptWebStorage, isWebStorage, type WebStorage } from './web-storage.js';

/** Where a wallet is kept. A `Map` fits, and is the default. Either method may be asynchronous. */
export interface Storage {
  get(key: string): string | null | undefined | Promise<string | null | undefined>;
  set(key: string, value: string): unknown;
}

/** What a user may pass as `storage`: `localStorage` and `sessionStorage` fit too. */
export type StorageOption = Storage | WebStorage;

const adapters = new WeakMap<WebStorage, Storage>();

export function storageFrom(given: StorageOption | undefined): Storage {
  if (given === undefined || given === null) return new Map();
  // Whatever is neither kind is refused where it is used.
  if (!isWebStorage(given)) return given;
  const adapter = adapters.get(given) ?? adaptWebStorage(given);
  adapters.set(given, adapter);
  return adapter;
}

const queues = new WeakMap<Storage, Promise<unknown>>();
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
export function exclusively<Result>(
  storage: Storage,
  action: (storage: Storage) => Promise<Result>,
): Promise<Result> {
  const isShared = !unsharedStorages.has(storage) && storage.constructor !== Map;
  const run = (): Promise<Result> => (isShared ? acrossTabs(storage, action) : action(storage));
  const result = (queues.get(storage) ?? Promise.resolve()).then(run, run);
  queues.set(storage, result);
  return result;
}

function acrossTabs<Result>(
  storage: Storage,
  action: (storage: Storage) => Promise<Result>,
): Promise<Result> {
  let hasWritten = false;
  const watched: Storage = {
    get: (key) => storage.get(key),
    set(key, value) {
      hasWritten = true;
      return storage.set(key, value);
    },
  };
  return withTabLock(
    () => action(watched),
    () => hasWritten,
  );
}
