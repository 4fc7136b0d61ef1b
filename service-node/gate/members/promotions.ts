/** Moves a member's bought pass to the member lane, for a client that keeps no other cookie of the gate's. */

import { passesIn } from '../../../sdk-ts/wire/cookies.js';
import type { Visit } from '../http/visit.js';
import type { Pass, PassKind } from '../pass.js';
import type { PassTable } from '../pass-table.js';
import { Flow } from '../policy/flow.js';
import { Refusal } from '../refusal.js';
import type { Subject } from './subjects.js';

/** Within one life of a pass: enough for a few devices, and of little use to a shared account. */
const PROMOTIONS_PER_SUBJECT = 8;

export class Promotions {
  readonly #passes: PassTable;
  /** The lane that each was in before. One that was given has none. */
  readonly #promoted = new WeakMap<Pass, PassKind | undefined>();

  constructor(passes: PassTable) {
    this.#passes = passes;
  }

  /** A visitor who has no pass gets one, in `visit.newPass`. */
  promote(visit: Visit, subject: Subject): void {
    const { flow } = subject.pass;
    const isNew = visit.pass?.flow !== flow;
    if (isNew && ++subject.promotions > PROMOTIONS_PER_SUBJECT) return;
    const pass = visit.pass ?? this.#passes.mint(visit, 'member', 1);
    if (!this.#promoted.has(pass)) this.#promoted.set(pass, visit.pass?.queueClass);
    const wasMember = pass.queueClass === 'member';
    Object.assign(pass, { queueClass: 'member', flow });
    pass.balance.tokens = Math.max(1, pass.balance.tokens);
    visit.pass = pass;
    this.#passes.renew(visit, pass);
    if (!wasMember && !pass.isIntroduced) this.#passes.deliver(visit, pass);
    this.#passes.noteChange(pass);
  }

  /** At logout. A pass that was bought goes back to its lane, and one that was given is emptied. */
  demote(visit: Visit): void {
    const shown = passesIn(visit.request.headers.cookie).map((it) => this.#passes.open(visit, it));
    for (const pass of [visit.pass, ...shown]) {
      if (pass === undefined || pass instanceof Refusal || !this.#promoted.has(pass)) continue;
      const before = this.#promoted.get(pass);
      this.#promoted.delete(pass);
      Object.assign(pass, { queueClass: before ?? 'waited', flow: new Flow() });
      if (before === undefined) pass.balance.tokens = 0;
      else if (!pass.isIntroduced) this.#passes.deliver(visit, pass);
      this.#passes.noteChange(pass);
    }
  }
}
