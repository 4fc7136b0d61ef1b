import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Secret } from '../issuer/secret.js';
import type { Log } from '../log.js';
import { cannotUse } from './cannot-use.js';
import { flawIn } from './flaws.js';
import { FORMAT_VERSION, LmdbStore } from './lmdb-store.js';
import { parseRedisUrl } from './redis-url.js';
import type { Store } from './store.js';

interface StoreOptions {
  data: string;
  url: string | undefined;
  /** Keeps a shared store's records apart from those of gates with another secret. */
  secret: Secret;
  /** Tokens may then have been spent before. */
  isSecretOld: boolean;
  log: Log;
}

export async function openStore(options: StoreOptions): Promise<Store> {
  const { data, url, secret, isSecretOld, log } = options;
  if (url !== undefined) {
    const address = parseRedisUrl(url);
    const id = secret.derive('store').toString('hex', 0, 8);
    const { RedisStore } = await import('./redis-store.js');
    return RedisStore.open({ address, id, isSecretOld, log }).catch(
      cannotUse(`the store ${address.name}`),
    );
  }
  const path = join(data, 'spent.mdb');
  if (isSecretOld && !existsSync(path)) {
    log('the store is new but the secret is not: any token spent before will work once more');
  }
  return openFile(path).catch(cannotUse(`the store ${path}`));
}

/** Makes the store if it is missing, and refuses one that is damaged. */
export async function openFile(path: string): Promise<Store> {
  const flaw = await flawIn(path, FORMAT_VERSION);
  if (flaw === undefined) return new LmdbStore(path);
  throw new Error(
    `it is damaged (${flaw}). Delete it to start afresh; tokens that were spent will then work once more, unless the secret is replaced too`,
  );
}
