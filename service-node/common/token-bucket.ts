/** A rate with no queue: what is over it is dropped, and its sender tries again. */
export class Bucket {
  readonly #perSecond: number;
  readonly #burst: number;
  #balance: number;
  #filledAt = performance.now();

  constructor(perSecond: number, burst: number) {
    this.#perSecond = perSecond;
    this.#burst = burst;
    this.#balance = burst;
  }

  take(): boolean {
    const now = performance.now();
    const earned = (this.#perSecond * (now - this.#filledAt)) / 1000;
    this.#balance = Math.min(this.#burst, this.#balance + earned);
    this.#filledAt = now;
    if (this.#balance < 1) return false;
    this.#balance -= 1;
    return true;
  }
}
