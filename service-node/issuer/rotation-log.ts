/** Keeps the rotations in the store, as JSON, so that restarts and replicas agree on the keys. */

import * as v from 'valibot';
import { messageOf } from '../../sdk-ts/errors.js';
import { KEY_CLASSES, type KeyClass } from '../../sdk-ts/wire/issuer-directory.js';
import { parseJson, unixTime } from '../../sdk-ts/wire/json.js';
import type { Log } from '../log.js';
import type { Store } from '../store/store.js';
import { type Rotation, Schedule } from './schedule.js';

const NAME = 'key-rotations';
const FORMAT_VERSION = 1;
const POLL_MS = 1000;

const count = v.pipe(v.number(), v.safeInteger(), v.minValue(1));
const schema = v.object({
  revision: count,
  rotations: v.array(
    v.object({
      keyClass: v.picklist(KEY_CLASSES),
      generation: count,
      at: unixTime,
      state: v.picklist(['proposed', 'done', 'withdrawn']),
    }),
  ),
});

interface Known {
  text: string | undefined;
  revision: number;
  schedule: Schedule;
}

class Unreadable extends Error {}

export class RotationLog {
  readonly #store: Store;
  readonly #unrotated: Schedule;
  #known: Known | undefined;
  #timer: NodeJS.Timeout | undefined;
  #polling: Promise<void> | undefined;

  constructor(store: Store, epochSeconds: Record<KeyClass, number>) {
    this.#store = store;
    this.#unrotated = new Schedule(epochSeconds, []);
  }

  /** Undefined until the store has answered once. */
  get schedule(): Schedule | undefined {
    return this.#known?.schedule;
  }

  /** Follows the store from now on. Rejects if its record is unreadable, but not if it is silent. */
  async watch(log: Log): Promise<void> {
    await this.#refresh().catch((error: unknown) => {
      if (error instanceof Unreadable) throw error;
      log('no token is issued or accepted until the store says which keys are in force');
    });
    const onFailure = (error: unknown): void => {
      // While the store is silent, the keys last known stay. No token can be spent without it.
      if (!(error instanceof Unreadable) || this.#known === undefined) return;
      this.#known = undefined;
      log(`${error.message}, so tokens are refused`);
    };
    this.#timer = setInterval(() => {
      this.#polling ??= this.#refresh()
        .then(() => {}, onFailure)
        .finally(() => {
          this.#polling = undefined;
        });
    }, POLL_MS).unref();
  }

  /** Stores what `change` makes of the latest schedule. Rejects if another writer came between. */
  async update(change: (schedule: Schedule) => Rotation[]): Promise<void> {
    const { text, revision, schedule } = await this.#refresh();
    const rotations = change(schedule);
    const next = JSON.stringify({ version: FORMAT_VERSION, revision: revision + 1, rotations });
    if (!(await this.#store.swap(NAME, text, next))) {
      throw new Error('another rotation is under way');
    }
    this.#learn(this.#parse(next));
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#polling;
  }

  async #refresh(): Promise<Known> {
    const stored = this.#parse(await this.#store.read(NAME));
    const known = this.#learn(stored);
    // A store that has lost its data must not bring void keys back.
    if (known.text !== undefined && known.revision > stored.revision) {
      await this.#store.swap(NAME, stored.text, known.text);
    }
    return known;
  }

  #learn(news: Known): Known {
    const known = this.#known;
    if (known && (known.text === news.text || known.revision > news.revision)) return known;
    this.#known = news;
    return news;
  }

  #parse(text: string | undefined): Known {
    if (text === undefined) return { text, revision: 0, schedule: this.#unrotated };
    try {
      const { version } = parseJson(v.object({ version: v.number() }), text, 'it');
      if (version !== FORMAT_VERSION) {
        throw new Error(`it has format ${version}, and this Postern reads ${FORMAT_VERSION}`);
      }
      const { revision, rotations } = parseJson(schema, text, 'it');
      return { text, revision, schedule: this.#unrotated.with(rotations) };
    } catch (cause) {
      throw new Unreadable(`cannot read the store's record of key rotations: ${messageOf(cause)}`);
    }
  }
}
