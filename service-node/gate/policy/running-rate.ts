/** An amount a second, in which the past fades away. */
export class RunningRate {
  readonly #memoryMs: number;
  #sum = 0;
  #tickedAt: number | undefined;

  constructor(memoryMs: number) {
    this.#memoryMs = memoryMs;
  }

  get perSecond(): number {
    return (1000 * this.#sum) / this.#memoryMs;
  }

  /** All that is still remembered. */
  get total(): number {
    return this.#sum;
  }

  add(amount: number): void {
    this.#sum += amount;
  }

  tick(now: number): void {
    this.#sum *= Math.exp(((this.#tickedAt ?? now) - now) / this.#memoryMs);
    this.#tickedAt = now;
  }
}
