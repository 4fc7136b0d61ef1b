import { messageOf } from '../../sdk-ts/errors.js';
import type { Log } from '../log.js';
import type { Store } from './store.js';

/** LMDB prints each failed write itself, and a refused token can be sent again without end. */
const REST_AFTER_FAILURE_MS = 1000;

/** Tells the operator why writes fail. Visitors learn only that they do. */
export function reportingFailures(store: Store, log: Log): Store {
  let failedAt = -Infinity;
  const report = (error: unknown): never => {
    failedAt = performance.now();
    log(`the store cannot write, so tokens are refused: ${messageOf(error)}`);
    throw error;
  };
  return {
    async record(ledger, id, limit) {
      if (performance.now() - failedAt < REST_AFTER_FAILURE_MS) {
        throw new Error('the store failed a moment ago');
      }
      const outcome = await store.record(ledger, id, limit).catch(report);
      if (outcome === 'ledger-expired') {
        log('the store has forgotten records that are needed again: was the clock set back?');
      }
      return outcome;
    },
    read: (name) => store.read(name),
    swap: (name, expected, next) => store.swap(name, expected, next),
    prune: (now) => store.prune(now).catch(report),
    close: () => store.close(),
  };
}
