/** Where a wallet is kept. A `Map` fits, and is the default. Either method may be asynchronous. */
export interface Storage {
  get(key: string): string | null | undefined | Promise<string | null | undefined>;
  set(key: string, value: string): unknown;
}

/** What a user may pass as `storage`. */
export type StorageOption = Storage;

export function storageFrom(given: StorageOption | undefined): Storage {
  return given ?? new Map();
}

const queues = new WeakMap<Storage, Promise<unknown>>();
const unsharedStorages = new WeakSet<Storage>();

/** Promises that no other tab or page uses `storage`, which saves taking a lock at each use. */
export function unshared(storage: Storage): Storage {
  unsharedStorages.add(storage);
  return storage;
}

/** Runs one read-and-write at a time, so that no token is handed out twice or lost. */
export function exclusively<Result>(
  storage: Storage,
  action: () => Promise<Result>,
): Promise<Result> {
  // Web Locks extend this to other tabs that share the storage.
  const locks = unsharedStorages.has(storage) ? undefined : globalThis.navigator?.locks;
  const run = async (): Promise<Result> =>
    locks ? locks.request('postern-wallet', action) : action();
  const result = (queues.get(storage) ?? Promise.resolve()).then(run, run);
  queues.set(storage, result);
  return result;
}
