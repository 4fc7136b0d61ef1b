/** What is left of one pass, and whose turn it is. */

import type { QueueClass } from './policy/lanes.js';
import { Refusal } from './refusal.js';

/** Room for a page's images over HTTP/2, which sends them all at once. */
const MAX_WAITING = 128;
/** Event streams and WebSockets that may be open without a slot. */
const MAX_STREAMS = 16;

export interface Turn {
  /** Ends a request's turn, or its wait for one. Calling it again does nothing. */
  leave(): void;
  /** Gives up the slot of a long-lived response, if the pass has room for one more of those. */
  becomeStream(): void;
}

export class Pass {
  readonly expires: number;
  /** How it queues. It is its own flow, unless it shares that of a member. */
  applicant: { queueClass: QueueClass; flow: unknown };
  /** Settles when the store has said how much of it was used before. */
  recalling: Promise<void> | undefined;
  /** Called after each request that it pays for. */
  onUse: (() => void) | undefined;
  requestsLeft: number;
  #freeSlots: number;
  #streams = 0;
  #waiting: Set<() => void> | undefined;

  constructor(queueClass: QueueClass, expires: number, requests: number, concurrency: number) {
    this.applicant = { queueClass, flow: this };
    this.expires = expires;
    this.requestsLeft = requests;
    this.#freeSlots = concurrency;
  }

  get isUsedUp(): boolean {
    return this.requestsLeft <= 0;
  }

  /** Counts `cost` requests, or as many as are left, and calls `start` as soon as the pass has a slot free. */
  enter(cost: number, start: (turn: Turn) => void): Turn | Refusal {
    if (this.isUsedUp) return new Refusal('pass-used-up');
    if (this.#waiting?.size === MAX_WAITING) return new Refusal('pass-busy');
    this.requestsLeft -= cost;
    this.onUse?.();

    let holds: 'slot' | 'stream' | undefined;
    const begin = (): void => {
      holds = 'slot';
      this.#freeSlots -= 1;
      start(turn);
    };
    const turn: Turn = {
      leave: () => {
        this.#waiting?.delete(begin);
        const held = holds;
        holds = undefined;
        if (held === 'stream') this.#streams -= 1;
        if (held === 'slot') this.#freeSlot();
      },
      becomeStream: () => {
        if (holds !== 'slot' || this.#streams >= MAX_STREAMS) return;
        holds = 'stream';
        this.#streams += 1;
        this.#freeSlot();
      },
    };

    if (this.#freeSlots > 0) {
      begin();
    } else {
      this.#waiting ??= new Set();
      this.#waiting.add(begin);
    }
    return turn;
  }

  #freeSlot(): void {
    this.#freeSlots += 1;
    const [next] = this.#waiting ?? [];
    if (next === undefined) return;
    this.#waiting?.delete(next);
    next();
  }
}
