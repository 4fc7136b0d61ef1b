import { Backoff } from '../common/backoff.js';

/** The timeout: long enough for a relay to restart, and for a lossy path to be lucky once. */
const TIMEOUT = { roundTrips: 30, minMs: 20_000, maxMs: 120_000 };

/** How long to wait in silence before trying again, and when to give up. */
export class RetransmissionTimer {
  readonly #backoff: Backoff;
  readonly #timeoutMs: number;
  #waitedMs = 0;

  constructor(rttMs: number, minMs: number) {
    const firstMs = Math.max(minMs, 2 * rttMs);
    this.#backoff = new Backoff({ firstMs, maxMs: Math.max(1000, firstMs), factor: 1.15 });
    this.#timeoutMs = Math.min(TIMEOUT.maxMs, Math.max(TIMEOUT.minMs, TIMEOUT.roundTrips * rttMs));
  }

  get isExhausted(): boolean {
    return this.#waitedMs >= this.#timeoutMs;
  }

  /** The other end is alive but has nothing yet, so the timeout starts again. The delay stays. */
  renew(): void {
    this.#waitedMs = 0;
  }

  next(): number {
    const before = this.#waitedMs;
    this.#waitedMs = Math.min(this.#timeoutMs, before + this.#backoff.next());
    return this.#waitedMs - before;
  }
}
