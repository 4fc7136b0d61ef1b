/** The blinded keys of listed addresses. Only an address's owner can sign under them. */

import { hex } from '@scure/base';
import { type Onion, parseAddress, withFreed } from '../../sdk-ts/onion/module.js';
import type { Periods } from '../../sdk-ts/onion/periods.js';

/** The previous period, the current one and the next. */
const RESERVED_PERIODS = [-1, 0, 1];

export interface ReservedKeys {
  reserved: ReadonlySet<string>;
  /** Those of the period before the previous one, whose slots pass to the next. */
  retiring: ReadonlySet<string>;
}

export class Reservations {
  readonly slots: number;
  readonly #onion: Onion;
  readonly #periods: Periods;
  readonly #addresses: string[];
  #latest: (ReservedKeys & { period: number }) | undefined;

  constructor(onion: Onion, periods: Periods, listed: string[]) {
    this.#onion = onion;
    this.#periods = periods;
    this.#addresses = [...new Set(listed.map((address) => parseAddress(onion, address)))];
    this.slots = this.#addresses.length * RESERVED_PERIODS.length;
  }

  at(now: number): ReservedKeys {
    const period = this.#periods.at(now);
    if (this.#latest?.period !== period) {
      const reserved = new Set(RESERVED_PERIODS.flatMap((step) => this.#keysIn(period + step)));
      this.#latest = { period, reserved, retiring: new Set(this.#keysIn(period - 2)) };
    }
    return this.#latest;
  }

  #keysIn(period: number): string[] {
    return this.#addresses.map((address) =>
      withFreed(new this.#onion.Service(address, period, this.#periods.minutes), (service) =>
        hex.encode(service.blindedKey()),
      ),
    );
  }
}
