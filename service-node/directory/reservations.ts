/** Listed addresses and their blinded keys. Only an address's owner can sign under those. */

import { hex } from '@scure/base';
import { messageOf } from '../../sdk-ts/errors.js';
import { type Onion, parseAddress, withFreed } from '../../sdk-ts/onion/module.js';
import type { Periods } from '../../sdk-ts/onion/periods.js';

/** The previous period, the current one and the next. */
const RESERVED_PERIODS = [-1, 0, 1];
/** What a spreadsheet leaves at the end of a row. */
const EMPTY_CELLS = /(?<![,;\s])[,;\s]+$/;
/** A second word or cell. A comma in a URL's path is none, unless another address follows. */
const MORE = /\s|^[^,;/]*[,;]|^[^,;]*[,;].*\.onion/i;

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

/** One address or URL a line. A `#` at the start of a line or after a space begins a comment. */
export function parseAddressList(onion: Onion, text: string): string[] {
  const addresses = text.split(/\r\n|\r|\n/).flatMap((line, index) => {
    const uncommented = line.replace(/(^|\s)#.*/s, '');
    const pasted = uncommented.trim().replace(EMPTY_CELLS, '');
    try {
      if (MORE.test(pasted)) throw new Error('a line holds one address, and a comment needs a #');
      return pasted === '' ? [] : parseAddress(onion, pasted);
    } catch (cause) {
      throw new Error(`line ${index + 1}: ${messageOf(cause)}`, { cause });
    }
  });
  return [...new Set(addresses)];
}
