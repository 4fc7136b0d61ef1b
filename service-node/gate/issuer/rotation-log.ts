/** Keeps the rotations in the store, as JSON, so that restarts and replicas agree on the keys. */

import * as v from 'valibot';
import { messageOf } from '../../../sdk-ts/errors.js';
import { KEY_CLASSES, type KeyClass } from '../../../sdk-ts/wire/issuer-directory.js';
import { parseJson, unixTime, wholeNumber } from '../../../sdk-ts/wire/json.js';
import type { Clock } from '../../common/clock.js';
import { NewerFormatError } from '../../common/errors.js';
import type { Log } from '../../common/log.js';
import type { GateState } from '../store/gate-state.js';
import type { Inspection, Store } from '../store/store.js';
import { planRecovery } from './recovery.js';
import type { Publishing } from './rotation-limits.js';
import { type Rotation, Schedule } from './schedule.js';

const NAME = 'key-rotations';
const FORMAT_VERSION = 1;
const POLL_MS = 1000;

const count = wholeNumber(1);
const rotationSchema = v.object({
  keyClass: v.picklist(KEY_CLASSES),
  generation: count,
  at: unixTime,
  state: v.picklist(['proposed', 'done', 'withdrawn']),
  from: v.optional(unixTime),
  until: v.optional(unixTime),
});
const schema = v.object({ revision: count, rotations: v.array(rotationSchema) });

interface RotationLogDeps {
  store: Pick<Store, 'read' | 'inspect' | 'swap'>;
  state: GateState;
  clock: Clock;
  log: Log;
  epochSeconds: Record<KeyClass, number>;
  publishing: Publishing | undefined;
  /** Called with each look at the store, before its rotations take effect. */
  onInspection(inspection: Inspection): void;
}

interface Known {
  text: string | undefined;
  revision: number;
  schedule: Schedule;
}

class Unreadable extends Error {}

export class RotationLog {
  readonly #deps: RotationLogDeps;
  readonly #unrotated: Schedule;
  #known: Known;
  #isTrusted = false;
  #timer: NodeJS.Timeout | undefined;
  #refreshing: Promise<Known> | undefined;

  constructor(deps: RotationLogDeps) {
    this.#deps = deps;
    this.#unrotated = new Schedule(deps.epochSeconds, []);
    this.#known = this.#parse(deps.state.contents.rotations);
  }

  /** Undefined until the store has answered once, and while keys are being replaced. */
  get schedule(): Schedule | undefined {
    return this.#isTrusted ? this.#known.schedule : undefined;
  }

  /** Follows the store from now on. Rejects if its record is unreadable, but not if it is silent. */
  async watch(): Promise<void> {
    const { store, log } = this.#deps;
    try {
      // Read first: an inspection may write, and a store with a newer record must stay untouched.
      this.#parse(await store.read(NAME));
      await this.#refresh();
    } catch (error) {
      if (error instanceof Unreadable) throw error;
      log('no token is issued or accepted until the store says which keys are in force');
    }
    this.#timer = setInterval(() => void this.poll(), POLL_MS).unref();
  }

  /** While the store is silent, the keys last known stay. No token can be spent without it. */
  async poll(): Promise<void> {
    await this.#refresh().catch((error: unknown) => {
      if (!(error instanceof Unreadable) || !this.#isTrusted) return;
      this.#isTrusted = false;
      this.#deps.log(`${error.message}, so tokens are refused`);
    });
  }

  /** Stores what `change` makes of the latest schedule. Rejects if another writer came between. */
  async update(change: (schedule: Schedule) => Rotation[]): Promise<void> {
    const { text, revision, schedule } = await this.#refresh();
    const next = format(revision + 1, change(schedule));
    if (!(await this.#deps.store.swap(NAME, text, next))) {
      throw new Error('another rotation is under way');
    }
    this.#learn(next);
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#refreshing?.catch(() => {});
  }

  /** One at a time, since any stranger's request for tokens causes one. */
  #refresh(): Promise<Known> {
    this.#refreshing ??= this.#reconcile().finally(() => {
      this.#refreshing = undefined;
    });
    return this.#refreshing;
  }

  async #reconcile(): Promise<Known> {
    const { store, clock, log, publishing, onInspection } = this.#deps;
    const inspection = await store.inspect();
    onInspection(inspection);
    const { values, forgottenUntil } = inspection;
    const stored = values[NAME];
    const { text, revision, schedule } = this.#learn(stored);
    const now = clock();
    const recovery = planRecovery(schedule, { forgottenUntil, now, publishing });
    if (recovery) {
      this.#isTrusted = false;
      // The time as a revision outranks any record that another gate remembers from before a loss.
      const next = format(Math.max(revision + 1, now), recovery.rotations);
      // If another gate came first, its record is the one to follow.
      if (!(await store.swap(NAME, stored, next, forgottenUntil))) return this.#reconcile();
      this.#learn(next);
      for (const line of recovery.news) log(line);
    } else if (text !== undefined && text !== stored) {
      // A store that has lost a rotation must not bring void keys back.
      await store.swap(NAME, stored, text);
    }
    this.#isTrusted = true;
    return this.#known;
  }

  #learn(text: string | undefined): Known {
    if (text === this.#known.text) return this.#known;
    const latest = this.#parse(text);
    if (latest.revision < this.#known.revision) return this.#known;
    this.#known = latest;
    this.#deps.state.update({ rotations: text });
    return latest;
  }

  #parse(text: string | undefined): Known {
    if (text === undefined) return { text, revision: 0, schedule: this.#unrotated };
    try {
      const { version } = parseJson(v.object({ version: v.number() }), text, 'it');
      if (version !== FORMAT_VERSION) throw new NewerFormatError(version, FORMAT_VERSION);
      const { revision, rotations } = parseJson(schema, text, 'it');
      return { text, revision, schedule: this.#unrotated.with(rotations) };
    } catch (cause) {
      throw new Unreadable(`cannot read the store's record of key rotations: ${messageOf(cause)}`);
    }
  }
}

function format(revision: number, rotations: readonly Rotation[]): string {
  return JSON.stringify({ version: FORMAT_VERSION, revision, rotations });
}
