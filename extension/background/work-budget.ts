/**
 * How long the extension has worked, unasked, within the last hour. Work for another site's link gets
 * only what is left of a cap, but takes nothing from the visitor's own.
 */

export interface Charge {
  site: string;
  /** Minutes since 1970. */
  minute: number;
  seconds: number;
  isLinked?: boolean;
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

  secondsLeft(site: string, capSeconds: number, isLinked = false): number {
    const leftForAll = capSeconds * CAPS_FOR_ALL_SITES - total(this.#counting(isLinked));
    return Math.min(capSeconds - this.secondsUsed(site, isLinked), leftForAll);
  }

  secondsUsed(site: string, isLinked = false): number {
    return total(this.#counting(isLinked).filter((charge) => charge.site === site));
  }

  charge(site: string, seconds: number, isLinked = false): void {
    const minute = this.#minute();
    const same = this.#charges.find(
      (charge) => charge.site === site && charge.minute === minute && charge.isLinked === isLinked,
    );
    if (same) same.seconds += seconds;
    else this.#charges.push({ site, minute, seconds, isLinked });
  }

  clear(): void {
    this.#charges = [];
  }

  #counting(isLinked: boolean): Charge[] {
    return this.charges.filter((charge) => isLinked || !charge.isLinked);
  }

  #minute(): number {
    return Math.floor(this.#now() / 60_000);
  }
}

function total(charges: Charge[]): number {
  return charges.reduce((sum, { seconds }) => sum + seconds, 0);
}
