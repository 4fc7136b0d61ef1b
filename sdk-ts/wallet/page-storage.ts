/** The storage for a page that wants its tokens to last. */

import { PosternError } from '../errors.js';
import { committed, openStore, resultOf } from './indexed-db.js';
import type { Storage } from './storage.js';

const DATABASE = 'postern';

const storage: Storage = {
  async get(key) {
    const store = await openStore(DATABASE, 'readonly', 'default');
    return resultOf<string | undefined>(store.get(key));
  },
  async set(key, value) {
    // A token leaves the disk before it is sent, or a crash would offer it again.
    const store = await openStore(DATABASE, 'readwrite', 'strict');
    store.put(value, key);
    await committed(store);
  },
};

/** A storage in IndexedDB. It outlasts the page, and all tabs and Workers of the origin share it. */
export function pageStorage(): Storage {
  if (globalThis.indexedDB) return storage;
  throw new PosternError('storage', 'pageStorage needs IndexedDB, which is missing here');
}
