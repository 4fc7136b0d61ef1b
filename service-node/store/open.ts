import { flawIn } from './flaws.js';
import { LmdbStore } from './lmdb-store.js';
import type { Store } from './store.js';

/** Makes the store if it is missing, and refuses one that is damaged. */
export async function openStore(path: string): Promise<Store> {
  const flaw = await flawIn(path);
  if (flaw === undefined) return new LmdbStore(path);
  throw new Error(
    `it is damaged (${flaw}). Delete it to start afresh; tokens that were spent will then work once more, unless the secret is replaced too`,
  );
}
