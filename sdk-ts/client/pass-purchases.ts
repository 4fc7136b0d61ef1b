/** Lets requests that are refused together share one token: one buys a pass, and the rest wait. */

/** How long the others wait for the request that carries the token, which may be a long poll. */
const WAIT_FOR_PASS_MS = 5000;

export interface Purchase {
  readonly isOpen: boolean;
  tokenSent(): void;
  /** The pass has arrived, or will not. Calling it again does nothing. */
  end(): void;
}

export class PassPurchases {
  #count = 0;
  #open: Promise<void> | undefined;

  /** How many have ended. Read it when a request leaves. */
  get count(): number {
    return this.#count;
  }

  /** Something to wait for before trying again, if another's pass may have come since `count`. */
  since(count: number): Promise<void> | undefined {
    return this.#open ?? (count === this.#count ? undefined : Promise.resolve());
  }

  begin(): Purchase {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let wake = (): void => {};
    this.#open = new Promise((resolve) => {
      wake = resolve;
    });
    const purchase = {
      isOpen: true,
      tokenSent: (): void => {
        clearTimeout(timer);
        timer = setTimeout(purchase.end, WAIT_FOR_PASS_MS);
      },
      end: (): void => {
        clearTimeout(timer);
        if (!purchase.isOpen) return;
        purchase.isOpen = false;
        this.#open = undefined;
        this.#count += 1;
        wake();
      },
    };
    return purchase;
  }
}
