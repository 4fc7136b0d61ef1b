/** Bounds the processor time that `keep.js` uses, and keeps it from working in vain. */

import { Backoff } from '../../../../sdk-ts/common/backoff.js';

/** `unable` will not change while the page is open. */
export type Outcome = 'done' | 'failed' | 'unable';
export type Fill = (signal: AbortSignal, maxSeconds: number) => Promise<Outcome>;

/** Of one core: so much at a stretch, and this share in the long run. */
const BUDGET = { mostMs: 60_000, share: 0.2 };
/** With less in hand, a round could end before its first payment. */
const LEAST_MS = 20_000;

export class BackgroundWork {
  readonly #fill: Fill;
  readonly #failures = new Backoff({ firstMs: 15_000, maxMs: 600_000 });
  /** When all that has been used is earned back. */
  #restoredAt = 0;
  #pausedUntil = 0;

  constructor(fill: Fill) {
    this.#fill = fill;
  }

  get #leftMs(): number {
    return BUDGET.mostMs - BUDGET.share * Math.max(0, this.#restoredAt - performance.now());
  }

  readonly isReady = (): boolean =>
    performance.now() >= this.#pausedUntil && this.#leftMs >= LEAST_MS;

  /** Time on the network counts too, since the lock is held meanwhile. */
  readonly run = async (signal: AbortSignal): Promise<void> => {
    const [startedAt, leftMs] = [performance.now(), this.#leftMs];
    const round = new AbortController();
    const end = (): void => round.abort();
    const deadline = setTimeout(end, leftMs);
    signal.addEventListener('abort', end);
    const outcome = await this.#fill(round.signal, leftMs / 1000).catch(() => 'failed');
    clearTimeout(deadline);

    const now = performance.now();
    this.#restoredAt = Math.max(this.#restoredAt, startedAt) + (now - startedAt) / BUDGET.share;
    if (outcome === 'unable') this.#pausedUntil = Infinity;
    else if (outcome === 'done') this.#failures.reset();
    else if (!signal.aborted) this.#pausedUntil = now + this.#failures.next();
  };
}
