/** Moves the passes of visitors whom the site vouches for to the member lane, and keeps them filled. */

import type { Clock } from '../common/clock.js';
import type { Visit } from './http/visit.js';
import type { PassTable } from './pass-table.js';
import { Flow } from './policy/flow.js';
import type { Settings } from './settings/schema.js';

/** Within one life of a pass: enough for a few devices, and of little use to a shared account. */
const PROMOTIONS_PER_SUBJECT = 8;
const MAX_SUBJECTS = 50_000;

interface Subject {
  /** Its passes share this, so together they get no more turns than one pass. */
  flow: Flow;
  promotions: number;
  countedUntil: number;
  expires: number;
}

export class Promotions {
  readonly #passes: PassTable;
  readonly #clock: Clock;
  readonly #settings: Pick<Settings, 'passSeconds'>;
  /** Longest idle first. None is evicted early, which would refill it. */
  readonly #subjects = new Map<string, Subject>();

  constructor(passes: PassTable, clock: Clock, settings: Pick<Settings, 'passSeconds'>) {
    this.#passes = passes;
    this.#clock = clock;
    this.#settings = settings;
  }

  /** A visitor who has no pass gets one, in `visit.newPass`. */
  promote(visit: Visit, name: string): void {
    const subject = this.#subject(name);
    if (subject === undefined) return;
    const isNew = visit.pass?.flow !== subject.flow;
    if (isNew && ++subject.promotions > PROMOTIONS_PER_SUBJECT) return;
    const pass = visit.pass ?? this.#passes.mint(visit, 'member', 1);
    const wasMember = pass.queueClass === 'member';
    Object.assign(pass, { queueClass: 'member', flow: subject.flow });
    pass.balance.tokens = Math.max(1, pass.balance.tokens);
    visit.pass = pass;
    this.#passes.renew(visit, pass);
    if (!wasMember && !pass.isIntroduced) this.#passes.deliver(visit, pass);
    this.#passes.noteChange(pass);
  }

  #subject(name: string): Subject | undefined {
    const now = this.#clock();
    for (const [other, { expires }] of this.#subjects) {
      if (expires > now) break;
      this.#subjects.delete(other);
    }
    const known = this.#subjects.get(name);
    if (known === undefined && this.#subjects.size >= MAX_SUBJECTS) return undefined;
    const expires = now + this.#settings.passSeconds;
    const subject = known ?? { flow: new Flow(), promotions: 0, countedUntil: expires, expires };
    if (subject.countedUntil <= now)
      Object.assign(subject, { promotions: 0, countedUntil: expires });
    subject.expires = expires;
    this.#subjects.delete(name);
    this.#subjects.set(name, subject);
    return subject;
  }
}
