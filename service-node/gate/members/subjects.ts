/** The members who have lately made a request. All of one member's devices share a pass and its turns. */

import type { Clock } from '../../common/clock.js';
import { StandingPass } from '../pass.js';
import type { Settings } from '../settings/schema.js';

const MAX_SUBJECTS = 50_000;

export interface Subject {
  pass: StandingPass;
  /** How many passes have been moved to its lane since the count began. */
  promotions: number;
  countedUntil: number;
  expires: number;
}

export class Subjects {
  readonly #clock: Clock;
  readonly #settings: Pick<Settings, 'passSeconds'>;
  /** Longest idle first. None is evicted early, which would refill it. */
  readonly #byName = new Map<string, Subject>();

  constructor(clock: Clock, settings: Pick<Settings, 'passSeconds'>) {
    this.#clock = clock;
    this.#settings = settings;
  }

  /** `hash` is the keyed hash of the site's name for the member. Undefined if there is no room. */
  use(hash: Buffer): Subject | undefined {
    const [now, name] = [this.#clock(), hash.toString('latin1')];
    for (const [other, { expires }] of this.#byName) {
      if (expires > now) break;
      this.#byName.delete(other);
    }
    const known = this.#byName.get(name);
    if (known === undefined && this.#byName.size >= MAX_SUBJECTS) return undefined;
    const expires = now + this.#settings.passSeconds;
    const subject = known ?? { pass: new StandingPass(), promotions: 0, countedUntil: 0, expires };
    if (subject.countedUntil <= now)
      Object.assign(subject, { promotions: 0, countedUntil: expires });
    subject.expires = expires;
    subject.pass.filled(now);
    this.#byName.delete(name);
    this.#byName.set(name, subject);
    return subject;
  }
}
