export interface BackoffOptions {
  firstMs: number;
  maxMs: number;
  /** Default: 2. */
  factor?: number;
}

/** Exponential backoff: the growing delay between one attempt and the next. */
export class Backoff {
  /** How many delays it has given since it was made or reset. */
  attempts = 0;
  readonly #options: BackoffOptions;

  constructor(options: BackoffOptions) {
    this.#options = options;
  }

  /** In milliseconds. */
  next(): number {
    const { firstMs, maxMs, factor = 2 } = this.#options;
    return Math.min(maxMs, firstMs * factor ** this.attempts++);
  }

  reset(): void {
    this.attempts = 0;
  }
}
