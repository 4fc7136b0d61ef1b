/** What is left of one pass, and whose turn it is. */

import { Refusal } from '../refusal.js';

/** Room for a page's images over HTTP/2, which sends them all at once. */
const MAX_WAITING = 128;

/** Ends a request's turn, or its wait for one. Calling it again does nothing. */
export type Leave = () => void;

export class Pass {
  readonly expires: number;
  #requestsLeft: number;
  #freeSlots: number;
  #waiting: Set<() => void> | undefined;

  constructor(expires: number, requests: number, concurrency: number) {
    this.expires = expires;
    this.#requestsLeft = requests;
    this.#freeSlots = concurrency;
  }

  get isUsedUp(): boolean {
    return this.#requestsLeft <= 0;
  }

  /** Counts one request, and calls `start` as soon as the pass has a slot free. */
  enter(start: (leave: Leave) => void): Leave | Refusal {
    if (this.isUsedUp) return new Refusal('pass-used-up');
    if (this.#waiting?.size === MAX_WAITING) return new Refusal('pass-busy');
    this.#requestsLeft -= 1;

    let holdsSlot = false;
    const begin = (): void => {
      holdsSlot = true;
      this.#freeSlots -= 1;
      start(leave);
    };
    const leave = (): void => {
      this.#waiting?.delete(begin);
      if (!holdsSlot) return;
      holdsSlot = false;
      this.#freeSlots += 1;
      const [next] = this.#waiting ?? [];
      if (next === undefined) return;
      this.#waiting?.delete(next);
      next();
    };

    if (this.#freeSlots > 0) {
      begin();
    } else {
      this.#waiting ??= new Set();
      this.#waiting.add(begin);
    }
    return leave;
  }
}
