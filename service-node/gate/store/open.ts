import { join } from 'node:path';
import { cannotUse } from '../../common/cannot-use.js';
import { systemClock } from '../../common/clock.js';
import { flawIn } from '../../common/flaws.js';
import type { Log } from '../../common/log.js';
import type { Secret } from '../../common/secret.js';
import { GateState } from './gate-state.js';
import { FORMAT_VERSION, LmdbStore } from './lmdb-store.js';
import { parseRedisUrl } from './redis-url.js';
import type { History, Store } from './store.js';

interface StoreOptions extends Partial<History> {
  data: string;
  url: string | undefined;
  /** Keeps a shared store's records apart from those of gates with another secret. */
  secret: Secret;
  log: Log;
}

export async function openStore({
  data,
  url,
  secret,
  log,
  ...given
}: StoreOptions): Promise<Store> {
  if (url !== undefined) {
    const address = parseRedisUrl(url);
    const { RedisStore } = await import('./redis-store.js');
    return RedisStore.open({ address, id: storeIdOf(secret), log, ...historyOf(given) }).catch(
      cannotUse(`the store ${address.name}`),
    );
  }
  const path = join(data, 'spent.mdb');
  return openFile(path, given).catch(cannotUse(`the store ${path}`));
}

export function storeIdOf(secret: Secret): string {
  return secret.derive('store').toString('hex', 0, 8);
}

/** Makes the store if it is missing, and refuses one that is damaged. */
export async function openFile(path: string, given: Partial<History> = {}): Promise<Store> {
  const flaw = await flawIn(path, FORMAT_VERSION);
  if (flaw === undefined) return new LmdbStore(path, historyOf(given));
  throw new Error(
    `it is damaged (${flaw}). Delete it to start afresh; the gate will then replace its keys, which voids all tokens`,
  );
}

function historyOf(given: Partial<History>): History {
  return { state: new GateState(), isSecretOld: false, clock: systemClock, ...given };
}
