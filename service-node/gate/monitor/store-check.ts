/** Whether the store can write, by a record of the check's own that expires in a minute or two. */

import { statfs } from 'node:fs/promises';
import { resolvesWithin } from '../../../sdk-ts/common/async.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import type { Clock } from '../../common/clock.js';
import { sha256 } from '../../common/hash.js';
import type { Settings } from '../settings/schema.js';
import { briefLedger, type Store } from '../store/store.js';
import { type CheckDeps, type Problem, SharedRuns } from './check.js';

interface StoreCheckDeps extends CheckDeps {
  store: Pick<Store, 'record'>;
  settings: Pick<Settings, 'data' | 'store'>;
  clock: Clock;
  /** Whether a visitor has just been refused for the store's sake. */
  hasJustFailed(): boolean;
}

const WRITE_MS = 5000;
const ID = sha256('check');
const ANY_NUMBER = 2 ** 31;

export class StoreCheck {
  problem: Problem | undefined;
  readonly runs: SharedRuns;
  readonly #deps: StoreCheckDeps;

  constructor(deps: StoreCheckDeps) {
    this.#deps = deps;
    this.runs = new SharedRuns(deps.stopwatch, () => this.#run());
  }

  async #run(): Promise<void> {
    const { stopwatch, timeOf } = this.#deps;
    const since = timeOf(stopwatch());
    const reason = await this.#write().catch(messageOf);
    this.problem = reason === undefined ? undefined : { since, ...this.problem, reason };
  }

  /** Resolves to what is wrong. */
  async #write(): Promise<string | undefined> {
    const { store, settings, clock, hasJustFailed } = this.#deps;
    const writing = store.record(briefLedger('check', clock() + 60, 1), ID, ANY_NUMBER);
    if (!(await resolvesWithin(writing, WRITE_MS))) {
      return `a write has taken over ${WRITE_MS / 1000} seconds`;
    }
    // On a full disk the file reuses its own pages for a while, so one small write proves little.
    if (settings.store === undefined && (await isDiskFull(settings.data)))
      return 'its disk is full';
    return hasJustFailed() ? "visitors' records are failing, and the log says why" : undefined;
  }
}

async function isDiskFull(folder: string): Promise<boolean> {
  const disk = await statfs(folder).catch(() => undefined);
  // Some file systems give no size at all.
  if (!disk?.blocks) return false;
  return (process.geteuid?.() === 0 ? disk.bfree : disk.bavail) === 0;
}
