/** What is left on a pass, in tokens. */

/** Far below any charge, and far above what rounding leaves of a token. */
const DUST = 1e-12;

/** A page that has begun. Its requests go first, and keep the rate at which it began. */
export interface Page {
  until: number;
  /** The time at the site for which they do. */
  leftMs: number;
  /** Its price was for so many more requests, which are served even if the pass runs out. */
  requestsLeft: number;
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
    return now < (this.page?.until ?? now) ? this.page : undefined;
  }
}
