import { messageOf } from '../../../sdk-ts/errors.js';
import type { Log } from '../../common/log.js';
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
