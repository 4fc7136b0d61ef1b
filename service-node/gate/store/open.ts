/** Opens the store that the settings name: a file in the data folder, or a Redis server. */

import { join } from 'node:path';
import { messageOf } from '../../../sdk-ts/errors.js';
import { systemClock } from '../../common/clock.js';
import { cannotUse } from '../../common/errors.js';
import { refuseDamaged } from '../../common/lmdb-file.js';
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

/** LMDB prints each failed write itself, and a refused token can be sent again without end. */
const REST_AFTER_FAILURE_MS = 1000;

export async function openStore(options: StoreOptions): Promise<Store> {
  const { data, url, secret, log, ...given } = options;
  if (url !== undefined) {
    const address = parseRedisUrl(url);
    const { RedisStore } = await import('./redis-store.js');
    const opening = RedisStore.open({ address, id: storeIdOf(secret), log, ...historyOf(given) });
    return opening.catch(cannotUse(`the store ${address.name}`));
  }
  const path = join(data, 'spent.mdb');
  return openFile(path, given).catch(cannotUse(`the store ${path}`));
}

export function storeIdOf(secret: Secret): string {
  return secret.derive('store').toString('hex', 0, 8);
}

/** Makes the store if it is missing, and refuses one that is damaged. */
export async function openFile(path: string, given: Partial<History> = {}): Promise<Store> {
  const advice =
    'Delete it to start afresh; the gate will then replace its keys, which voids all tokens';
  await refuseDamaged(path, FORMAT_VERSION, advice);
  return new LmdbStore(path, historyOf(given));
}

function historyOf(given: Partial<History>): History {
  return { state: new GateState(), isSecretOld: false, clock: systemClock, ...given };
}

/** Tells the operator why writes fail. Visitors learn only that they do. */
export function reportingFailures(store: Store, log: Log): Store {
  let failedAt = -Infinity;
  const report = (error: unknown): never => {
    failedAt = performance.now();
    log(`the store cannot write, so tokens are refused: ${messageOf(error)}`);
    throw error;
  };
  async function writing<Result>(write: () => Promise<Result>): Promise<Result> {
    if (performance.now() - failedAt < REST_AFTER_FAILURE_MS) {
      throw new Error('the store failed a moment ago');
    }
    return write().catch(report);
  }
  return {
    record: (...values) => writing(() => store.record(...values)),
    tally: (ledger, id, atLeast) =>
      atLeast ? writing(() => store.tally(ledger, id, atLeast)) : store.tally(ledger, id),
    read: (name) => store.read(name),
    inspect: () => store.inspect(),
    swap: (...values) => store.swap(...values),
    prune: (now) => store.prune(now).catch(report),
    close: () => store.close(),
  };
}
