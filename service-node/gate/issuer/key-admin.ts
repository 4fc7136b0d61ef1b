/** The operator's view of the token keys, and their rotation. */

import { messageOf } from '../../../sdk-ts/errors.js';
import { KEY_CLASSES, type KeyClass } from '../../../sdk-ts/wire/issuer-directory.js';
import type { Clock } from '../../common/clock.js';
import { cannot } from '../../common/errors.js';
import type { KeyInfo } from './key-derivation.js';
import type { Keyring } from './keyring.js';
import { objectionTo, type Publishing, publishingOf } from './rotation-limits.js';
import type { RotationLog } from './rotation-log.js';
import { isAbandoned, PROPOSAL_SECONDS, type Rotation } from './schedule.js';
import type { SiteNames } from './site-names.js';

/** Commits to the keyring's keys in every directory, and resolves to a line for each failure. */
type Publish = () => Promise<string[]>;

export class KeyAdmin {
  readonly #keyring: Keyring;
  readonly #log: RotationLog;
  readonly #clock: Clock;
  readonly #names: SiteNames;

  constructor(keyring: Keyring, log: RotationLog, clock: Clock, names: SiteNames) {
    this.#names = names;
    this.#keyring = keyring;
    this.#log = log;
    this.#clock = clock;
  }

  /** If no site is known, the times are right but the public keys are empty. */
  list(site = this.#names.usual): KeyInfo[] {
    return this.#keyring.live(site ?? '').map(({ id, termId, secretKey, publicKey, ...info }) => ({
      ...info,
      publicKey: site === undefined ? new Uint8Array() : publicKey,
    }));
  }

  /** Gives a class a new key, and voids every token of that class. Rejects with the reason. */
  async rotate(keyClass: KeyClass, publish?: Publish): Promise<void> {
    if (!KEY_CLASSES.includes(keyClass)) throw new Error('the key class must be work or member');
    const rotating = publish ? this.#publishAndSwitch(keyClass, publish) : this.#begin(keyClass);
    await rotating.catch(cannot(`rotate the ${keyClass} key`));
  }

  async #publishAndSwitch(keyClass: KeyClass, publish: Publish): Promise<void> {
    // A trial with the old keys finds a directory that is down before any entry is used up.
    await publishEverywhere(publish);
    const publishing = await publishingOf((it) => this.#keyring.typesOf(it));
    const at = await this.#begin(keyClass, publishing);
    try {
      await publishEverywhere(publish);
      await this.#settle(at, 'done');
    } catch (cause) {
      // If this fails too, the proposal lapses.
      await this.#settle(at, 'withdrawn').catch(() => {});
      const failures = await publish();
      if (failures.length === 0) throw cause;
      const warning =
        'a directory that took the new key contradicts the old one until it is reached';
      throw new Error(`${messageOf(cause)}; ${warning}`, { cause });
    }
  }

  /** Resolves to the new key's start, which no other rotation has. */
  async #begin(keyClass: KeyClass, publishing?: Publishing): Promise<number> {
    let at = 0;
    await this.#log.update((schedule) => {
      const now = this.#clock();
      if (schedule.rotations.some((it) => it.state === 'proposed' && !isAbandoned(it, now))) {
        throw new Error('another rotation is under way');
      }
      const [current] = schedule.terms(keyClass, now);
      at = current.of.from === undefined ? Math.max(now, current.notBefore + 1) : now;
      while (schedule.rotations.some((it) => it.at === at)) at += 1;
      const generation = schedule.lastGeneration(keyClass) + 1;
      const state = publishing ? 'proposed' : 'done';
      const rotation: Rotation = { keyClass, generation, at, state };
      const rotations = [...schedule.stillNeeded(now), rotation];
      const objection = objectionTo(schedule.with(rotations), rotation, now, publishing);
      if (objection) throw new Error(objection);
      return rotations;
    });
    return at;
  }

  #settle(at: number, state: 'done' | 'withdrawn'): Promise<void> {
    return this.#log.update(({ rotations }) =>
      rotations.map((rotation) => {
        if (rotation.at !== at || rotation.state !== 'proposed') return rotation;
        if (state === 'done' && isAbandoned(rotation, this.#clock())) {
          throw new Error(`publishing took more than ${PROPOSAL_SECONDS} seconds`);
        }
        return { ...rotation, state };
      }),
    );
  }
}

async function publishEverywhere(publish: Publish): Promise<void> {
  const failures = await publish();
  if (failures.length > 0) throw new Error(failures.join('; '));
}
