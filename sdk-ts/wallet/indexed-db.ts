/** IndexedDB as far as a wallet needs it: databases of one store, and promises. */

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

export function committed({ transaction }: IDBObjectStore): Promise<void> {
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
