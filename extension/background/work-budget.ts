/** How long the extension has worked, unasked, within the last hour. */

export interface Charge {
  site: string;
  /** Minutes since 1970. */
  minute: number;
  seconds: number;
}

/** Onion addresses are free, so all sites together get only a few sites' worth. */
const CAPS_FOR_ALL_SITES = 3;

export class WorkBudget {
  #charges: Charge[];
  readonly #now: () => number;

  constructor(charges: Charge[] = [], now: () => number = Date.now) {
    this.#charges = charges;
    this.#now = now;
  }

  get charges(): Charge[] {
    this.#charges = this.#charges.filter(({ minute }) => this.#minute() - minute <= 60);
    return this.#charges;
  }

  secondsLeft(site: string, capSeconds: number): number {
    const leftForAll = capSeconds * CAPS_FOR_ALL_SITES - total(this.charges);
    return Math.min(capSeconds - this.secondsUsed(site), leftForAll);
  }

  secondsUsed(site: string): number {
    return total(this.charges.filter((charge) => charge.site === site));
  }

  charge(site: string, seconds: number): void {
    const minute = this.#minute();
    const same = this.#charges.find((charge) => charge.site === site && charge.minute === minute);
    if (same) same.seconds += seconds;
    else this.#charges.push({ site, minute, seconds });
  }

  clear(): void {
    this.#charges = [];
  }

  #minute(): number {
    return Math.floor(this.#now() / 60_000);
  }
}

function total(charges: Charge[]): number {
  return charges.reduce((sum, { seconds }) => sum + seconds, 0);
}
