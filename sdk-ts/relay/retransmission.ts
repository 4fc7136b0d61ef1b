const GROWTH = 1.15;
const LONGEST_WAIT_MS = 1000;
/** Long enough for a relay to restart, and for a lossy path to be lucky once. */
const MAX_WAIT = { roundTrips: 30, leastMs: 20_000, mostMs: 120_000 };

/** How long to wait in silence before trying again, and when to give up. */
export class RetransmissionTimer {
  readonly #longestMs: number;
  readonly #maxWaitMs: number;
  #waitMs: number;
  #leftMs: number;

  constructor(rttMs: number, leastMs: number) {
    this.#waitMs = Math.max(leastMs, 2 * rttMs);
    this.#longestMs = Math.max(LONGEST_WAIT_MS, this.#waitMs);
    const maxWaitMs = Math.max(MAX_WAIT.leastMs, MAX_WAIT.roundTrips * rttMs);
    this.#maxWaitMs = Math.min(MAX_WAIT.mostMs, maxWaitMs);
    this.#leftMs = this.#maxWaitMs;
  }

  get isExhausted(): boolean {
    return this.#leftMs <= 0;
  }

  /** The other end lives, but has nothing yet: wait on, at the pace that has been reached. */
  renew(): void {
    this.#leftMs = this.#maxWaitMs;
  }

  next(): number {
    const waitMs = Math.min(this.#waitMs, this.#leftMs);
    this.#leftMs -= waitMs;
    this.#waitMs = Math.min(this.#longestMs, this.#waitMs * GROWTH);
    return waitMs;
  }
}
