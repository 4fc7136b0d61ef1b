/** Moves the passes of visitors whom the site vouches for to the member lane. */

import type { Clock } from '../common/clock.js';
import type { Visit } from './http/visit.js';
import type { PassTable } from './pass-table.js';
import type { Settings } from './settings/schema.js';

/** Within one life of a pass: enough for a few devices, and of little use to a shared account. */
const PROMOTIONS_PER_SUBJECT = 8;
const MAX_SUBJECTS = 50_000;

export class Promotions {
  readonly #passes: PassTable;
  readonly #clock: Clock;
  readonly #settings: Pick<Settings, 'passSeconds'>;
  /** Oldest first. None is evicted early, which would refill it. */
  readonly #tallies = new Map<string, { count: number; expires: number }>();

  constructor(passes: PassTable, clock: Clock, settings: Pick<Settings, 'passSeconds'>) {
    this.#passes = passes;
    this.#clock = clock;
    this.#settings = settings;
  }

  /** A visitor who has no pass gets one, in `visit.newPass`. */
  promote(visit: Visit, subject: string): void {
    if (visit.pass?.applicant.queueClass === 'member') return;
    if (visit.pass === undefined && this.#passes.isFull) return;
    if (!this.#count(subject)) return;
    if (visit.pass === undefined) {
      const { pass, setCookie } = this.#passes.mint(visit.site, 'member');
      visit.pass = pass;
      visit.newPass = setCookie;
    }
    // A subject's passes share one flow, so together they get no more turns than one pass.
    visit.pass.applicant = { queueClass: 'member', flow: subject };
  }

  /** Whether the subject had a promotion left. */
  #count(subject: string): boolean {
    const now = this.#clock();
    for (const [other, { expires }] of this.#tallies) {
      if (expires > now) break;
      this.#tallies.delete(other);
    }
    let tally = this.#tallies.get(subject);
    if (tally === undefined) {
      if (this.#tallies.size >= MAX_SUBJECTS) return false;
      tally = { count: 0, expires: now + this.#settings.passSeconds };
      this.#tallies.set(subject, tally);
    }
    tally.count += 1;
    return tally.count <= PROMOTIONS_PER_SUBJECT;
  }
}
