/** What is left on a pass, in tokens. */

/** Far below any charge, and far above what rounding leaves of a token. */
const DUST = 1e-12;

/** A page that has begun keeps its rate and its turn, and may overdraw the pass. */
export interface Page {
  until: number;
  leftMs: number;
  overdraft: number;
  /** The going rate for quick requests when it began. */
  perMs: number;
}

export class Balance {
  tokens: number;
  page: Page | undefined;

  constructor(tokens: number) {
    this.tokens = tokens;
  }

  get isUsedUp(): boolean {
    return this.tokens < DUST;
  }

  /** A debt is forgiven, since a new pass would have none. */
  add(tokens: number): void {
    this.tokens = Math.max(0, this.tokens) + tokens;
  }

  /** A negative amount is a refund. */
  charge(tokens: number): void {
    this.tokens -= tokens;
  }

  pageAt(now: number): Page | undefined {
    const { page } = this;
    return page && now < page.until && page.leftMs > 0 ? page : undefined;
  }
}
