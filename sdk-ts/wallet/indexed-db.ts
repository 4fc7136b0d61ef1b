/** A wallet's storage in IndexedDB, and the promise wrappers that the tab lock shares. */

import { PosternError } from '../errors.js';
import type { Storage } from './storage.js';

const DATABASE = 'postern';
const STORE = 'values';
const connections = new Map<string, Promise<IDBDatabase>>();

/** The store of a database, in a new transaction. */
export async function openStore(
  database: string,
  mode: IDBTransactionMode,
  durability: IDBTransactionDurability,
): Promise<IDBObjectStore> {
  const connection = connections.get(database) ?? connect(database);
  connections.set(database, connection);
  try {
    return (await connection).transaction(STORE, mode, { durability }).objectStore(STORE);
  } catch (error) {
    connections.delete(database);
    throw error;
  }
}

export function resultOf<Result>(request: IDBRequest<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

function committed({ transaction }: IDBObjectStore): Promise<void> {
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve();
    transaction.onabort = () => reject(transaction.error ?? new Error('it was aborted'));
  });
}

async function connect(database: string): Promise<IDBDatabase> {
  const request = indexedDB.open(database, 1);
  request.onupgradeneeded = () => request.result.createObjectStore(STORE);
  const connection = await resultOf(request);
  // The user has cleared the site's data, or a script deletes the database.
  const forget = (): void => {
    connection.close();
    connections.delete(database);
  };
  connection.onclose = forget;
  connection.onversionchange = forget;
  return connection;
}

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
