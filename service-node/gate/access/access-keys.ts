/** The access keys that a gate honours, each with a pass of its own. */

import pLimit from 'p-limit';
import { messageOf } from '../../../sdk-ts/errors.js';
import type { Clock } from '../../common/clock.js';
import type { Cleanup } from '../../common/lifecycle.js';
import type { Log } from '../../common/log.js';
import { StandingPass } from '../pass.js';
import type { Store } from '../store/store.js';
import { hashOf, KeyList, parseList, STORED_NAME } from './key-list.js';

const POLL_MS = 1000;

interface AccessDeps {
  store: Pick<Store, 'read' | 'swap'>;
  clock: Clock;
  log: Log;
}

export class AccessKeys {
  readonly list: KeyList;
  readonly #deps: AccessDeps;
  /** So that an older reading cannot bring a revoked key back. */
  readonly #mutex = pLimit(1);
  #text: string | undefined;
  /** By hash, so the time that a look-up takes says nothing of a key. */
  #passes = new Map<string, StandingPass>();

  private constructor(deps: AccessDeps) {
    this.#deps = deps;
    this.list = new KeyList(deps.store);
  }

  static async open(deps: AccessDeps, cleanup: Cleanup): Promise<AccessKeys> {
    const keys = new AccessKeys(deps);
    await keys.refresh();
    cleanup.defer(() => keys.#mutex(() => {}));
    cleanup.every(POLL_MS, () => keys.#mutex.activeCount === 0 && keys.refresh());
    return keys;
  }

  passFor(key: string): StandingPass | undefined {
    return this.#passes.get(hashOf(key))?.filled(this.#deps.clock());
  }

  /** Never rejects. While the store is away, the keys that were last read stay good. */
  refresh(): Promise<void> {
    return this.#mutex(async () => {
      const text = await this.#deps.store.read(STORED_NAME).catch(() => this.#text);
      if (text === this.#text) return;
      this.#text = text;
      const passes = this.#passes;
      this.#passes = new Map();
      try {
        for (const { hash } of parseList(text)) {
          this.#passes.set(hash, passes.get(hash) ?? new StandingPass());
        }
      } catch (error) {
        this.#deps.log(`no access key works, since their list cannot be read: ${messageOf(error)}`);
      }
    });
  }
}
