import { messageOf } from '../../sdk-ts/errors.js';
import type { Log } from '../log.js';
import type { Store } from './store.js';

/** Tells the operator why writes fail. Visitors learn only that they do. */
export function reportingFailures(store: Store, log: Log): Store {
  const report = (error: unknown): never => {
    log(`the store cannot write, so tokens are refused: ${messageOf(error)}`);
    throw error;
  };
  return {
    record: (ledger, id, limit) => store.record(ledger, id, limit).catch(report),
    prune: (now) => store.prune(now).catch(report),
    close: () => store.close(),
  };
}
