/**
 * Decides whose wait is over. Turns accrue in a token bucket, and are kept for the oldest tickets
 * whose holders are still asking. Only the front of the line is remembered: the rest of it is in
 * the tickets.
 */

import type { Clock, Stopwatch } from '../../common/clock.js';
import { TokenBucket } from '../../common/token-bucket.js';

export interface Ticket {
  id: string;
  /** Unix seconds. */
  issued: number;
}

interface Waiter {
  ticket: Ticket;
  circuit: object;
  askedAt: number;
}

export const MINIMUM_WAIT_SECONDS = 8;
export const TICKET_SECONDS = 1800;
const MAX_PER_SECOND = 20;
/** A turn is kept this long for someone who has stopped asking. */
const ABSENCE_SECONDS = 20;
/** Turns that can be saved up at any rate, for a few visitors who come together. */
const LEAST_SAVED = 4;
/** Nobody further back than the most turns that can be saved could be let in. */
const FRONT = MAX_PER_SECOND * ABSENCE_SECONDS;
export const MAX_USED = MAX_PER_SECOND * TICKET_SECONDS + FRONT;

export class TicketQueue {
  readonly #clock: Clock;
  readonly #stopwatch: Stopwatch;
  /** Oldest ticket first. */
  #front: Waiter[] = [];
  /** When each may be forgotten, in order of use. */
  readonly #used = new Map<string, number>();
  readonly #servedAt = new WeakMap<object, number>();
  readonly #turns: TokenBucket;

  /** Tickets go by the clock, which replicas share, and the rate by the stopwatch. */
  constructor(clock: Clock, stopwatch: Stopwatch) {
    this.#clock = clock;
    this.#stopwatch = stopwatch;
    this.#turns = new TokenBucket({ perSecond: 0, burst: LEAST_SAVED }, stopwatch());
  }

  /** Tickets that take memory. */
  get size(): number {
    return this.#front.length + this.#used.size;
  }

  /** Those past the least wait who are still asking. If the front is full, more may be behind it. */
  get waiting(): { count: number; isFull: boolean } {
    const { length } = this.#present();
    return { count: length, isFull: length === FRONT };
  }

  isUsed({ id }: Pick<Ticket, 'id'>): boolean {
    return this.#used.has(id);
  }

  /** The ticket must be unexpired and unused, and is used up by the answer `ready`. */
  ask(ticket: Ticket, circuit: object, perSecond: number): 'early' | 'queued' | 'ready' {
    if (this.#clock() - ticket.issued < MINIMUM_WAIT_SECONDS) return 'early';
    const now = this.#stopwatch();
    const rate = Math.min(MAX_PER_SECOND, perSecond);
    const burst = rate > 0 ? Math.max(LEAST_SAVED, rate * ABSENCE_SECONDS) : 0;
    this.#turns.refill(now, { perSecond: rate, burst });
    this.#forgetExpired();
    const sinceServed = now - (this.#servedAt.get(circuit) ?? -Infinity);
    if (sinceServed < MINIMUM_WAIT_SECONDS * 1000) return 'queued';

    const ahead = this.#place({ ticket, circuit, askedAt: now });
    if (ahead + 1 > this.#turns.balance || this.#used.size >= MAX_USED) return 'queued';
    this.#front.splice(ahead, 1);
    this.#turns.balance -= 1;
    this.#used.set(ticket.id, ticket.issued + TICKET_SECONDS);
    this.#servedAt.set(circuit, now);
    return 'ready';
  }

  /** Seconds until the ticket's turn should come, or a new ticket's. Infinity if no turns accrue. */
  expectedSeconds(ticket: Ticket | undefined, perSecond: number): number {
    if (perSecond <= 0) return Infinity;
    const { id, issued = this.#clock() } = ticket ?? {};
    const present = this.#present();
    const place = present.findIndex((it) => it.ticket.id === id || it.ticket.issued > issued);
    const ahead = place === -1 ? present.length : place;
    // Further back nobody is counted, but all wait about as long as the first in line has.
    const isBeyondFront = place === -1 && this.#front.length === FRONT;
    const behindFirst = isBeyondFront ? issued - (present[0]?.ticket.issued ?? issued) : 0;
    const untilRipe = MINIMUM_WAIT_SECONDS - (this.#clock() - issued);
    const untilTurn = (ahead + 1 - this.#turns.balance) / Math.min(MAX_PER_SECOND, perSecond);
    return Math.max(0, untilRipe, untilTurn, behindFirst);
  }

  #present(): Waiter[] {
    const now = this.#stopwatch();
    return this.#front.filter(({ askedAt }) => now - askedAt < ABSENCE_SECONDS * 1000);
  }

  #forgetExpired(): void {
    const now = this.#clock();
    for (const [id, expires] of this.#used) {
      if (expires > now) break;
      this.#used.delete(id);
    }
  }

  /** Returns how many are ahead. A circuit has one place, for the ticket that it showed last. */
  #place(waiter: Waiter): number {
    const { ticket, circuit, askedAt } = waiter;
    const isSame = (other: Waiter): boolean => other.ticket.id === ticket.id;
    const keepsPlace = (other: Waiter): boolean =>
      other.circuit !== circuit && askedAt - other.askedAt < ABSENCE_SECONDS * 1000;
    const front = this.#front.filter((other) => isSame(other) || keepsPlace(other));
    const held = front.findIndex(isSame);
    const ahead =
      held >= 0 ? held : front.findLastIndex((other) => other.ticket.issued <= ticket.issued) + 1;
    front.splice(ahead, held >= 0 ? 1 : 0, waiter);
    front.splice(FRONT);
    this.#front = front;
    return ahead;
  }
}
