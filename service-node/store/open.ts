import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../sdk-ts/errors.js';
import type { Log } from '../log.js';
import { flawIn } from './flaws.js';
import { LmdbStore } from './lmdb-store.js';
import type { Store } from './store.js';

export interface StoreOptions {
  data: string;
  url: string | undefined;
  /** Tokens may then have been spent before. */
  isSecretOld: boolean;
  log: Log;
}

export async function openStore({ data, isSecretOld, log }: StoreOptions): Promise<Store> {
  const path = join(data, 'spent.mdb');
  if (isSecretOld && !existsSync(path)) {
    log('the store is new but the secret is not: any token spent before will work once more');
  }
  return openFile(path).catch((cause: unknown) => {
    throw new Error(`cannot use the store ${path}: ${messageOf(cause)}`, { cause });
  });
}

/** Makes the store if it is missing, and refuses one that is damaged. */
export async function openFile(path: string): Promise<Store> {
  const flaw = await flawIn(path);
  if (flaw === undefined) return new LmdbStore(path);
  throw new Error(
    `it is damaged (${flaw}). Delete it to start afresh; tokens that were spent will then work once more, unless the secret is replaced too`,
  );
}
