/** One pass, as the gate that serves it knows it. */

import type { Link } from '../common/http/chain.js';
import { Balance } from './policy/balance.js';
import type { QueueClass } from './policy/classes.js';
import { Flow } from './policy/flow.js';
import type { Holder } from './policy/job.js';

export type PassKind = Extract<QueueClass, 'waited' | 'work' | 'member'>;

export class Pass implements Holder {
  readonly id: string;
  readonly balance: Balance;
  queueClass: PassKind;
  /** Its own, unless it shares that of a member. */
  flow = new Flow();
  /** When each of its cookies expires, the latest last. */
  expiries: number[];
  /** It belongs to a circuit that tor built for a token, and has no cookie. */
  isIntroduced = false;
  /** How much of its last requests the store knows to be used. */
  savedUse = 0;
  /** Settles when the store has said how much of it was used before. */
  recalling: Promise<void> | undefined;
  /** Its place among those that the table has yet to sort in again. */
  change: Link<Pass> | undefined;

  constructor(id: string, kind: PassKind, expires: number, tokens: number) {
    this.id = id;
    this.queueClass = kind;
    this.expiries = [expires];
    this.balance = new Balance(tokens);
  }

  get expires(): number {
    return this.expiries.at(-1) ?? 0;
  }
}

/** A token every half minute is ten requests a second. Whoever wants more has to share the lowest lane. */
const ALLOWANCE = { most: 4, perSecond: 1 / 30 };

/** The pass of a member or an access key. It fills by itself, and no cookie or table holds it. */
export class StandingPass extends Pass {
  #filledAt = -Infinity;

  constructor() {
    super('', 'member', Infinity, 0);
  }

  /** `now` is in seconds. A debt is kept up to a token, or every request would begin afresh. */
  filled(now: number): this {
    const gain = Math.max(0, now - this.#filledAt) * ALLOWANCE.perSecond;
    this.balance.tokens = Math.min(ALLOWANCE.most, Math.max(-1, this.balance.tokens) + gain);
    this.#filledAt = now;
    return this;
  }
}
