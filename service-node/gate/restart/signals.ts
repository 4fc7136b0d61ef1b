/** What the signals that a gate gets ask of it. */

import pLimit from 'p-limit';

export const SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;
type Signal = (typeof SIGNALS)[number];
type Reload = () => Promise<void>;

const HURRY_MS = 10_000;

export class Signals {
  readonly #stop = new AbortController();
  readonly #hurry = new AbortController();
  /** The first SIGTERM or SIGINT. */
  readonly stop = this.#stop.signal;
  /** SIGINT, or a second SIGTERM. */
  readonly hurry = this.#hurry.signal;
  hangUps = 0;
  readonly #mutex = pLimit(1);
  #reload: Reload | undefined;
  #isReloadDue = false;
  #listener: ((signal: Signal) => void) | undefined;

  constructor() {
    for (const signal of SIGNALS) process.on(signal, () => this.take(signal));
    // In case a start or a close hangs, such as on a store that does not answer.
    this.hurry.addEventListener('abort', () => setTimeout(() => process.exit(1), HURRY_MS).unref());
  }

  take(signal: Signal): void {
    this.#listener?.(signal);
    if (signal === 'SIGHUP') {
      this.hangUps += 1;
      this.#isReloadDue = true;
      this.onHangUp(this.#reload);
      return;
    }
    if (signal === 'SIGINT' || this.stop.aborted) this.#hurry.abort();
    this.#stop.abort();
  }

  /** While there is no `reload`, a SIGHUP waits. */
  onHangUp(reload: Reload | undefined): void {
    this.#reload = reload;
    if (!reload || !this.#isReloadDue) return;
    this.#isReloadDue = false;
    void this.#mutex(reload);
  }

  /** `listener` is told of every signal from now on. */
  onEach(listener: (signal: Signal) => void): void {
    this.#listener = listener;
  }
}
