/**
 * A ticket says since when its holder has waited, so the gate need not remember. It is base64url of
 *
 *     version (1), time of issue (5, big-endian), random id (12), seal (24)
 *
 * The seal covers the rest and the site.
 */

import { randomFillSync } from 'node:crypto';
import type { Secret } from '../../common/secret.js';
import { Sealer } from '../issuer/sealer.js';
import type { SiteClocks } from '../site-clocks.js';
import { TICKET_SECONDS, type Ticket } from './ticket-queue.js';

const VERSION = 1;
const [ISSUED_AT, ID_AT, SEAL_AT] = [1, 6, 18];

/** Its `issued` is by the site's clock. */
export interface OpenTicket extends Ticket {
  age: number;
}

export class Tickets {
  readonly #sealer: Sealer;
  readonly #clocks: SiteClocks;

  constructor(secret: Secret, clocks: SiteClocks) {
    this.#sealer = new Sealer(secret.derive('ticket'), VERSION, SEAL_AT);
    this.#clocks = clocks;
  }

  issue(site: string): string {
    const bytes = this.#sealer.blank();
    bytes.writeUIntBE(this.#clocks(site).now(), ISSUED_AT, ID_AT - ISSUED_AT);
    randomFillSync(bytes, ID_AT, SEAL_AT - ID_AT);
    return this.#sealer.seal(bytes, site);
  }

  /** Undefined if it is forged, expired or another site's. */
  open(site: string, value: string): OpenTicket | undefined {
    const bytes = this.#sealer.open(value, site);
    if (bytes === undefined) return undefined;
    const issued = bytes.readUIntBE(ISSUED_AT, ID_AT - ISSUED_AT);
    const age = this.#clocks(site).now() - issued;
    if (age >= TICKET_SECONDS) return undefined;
    return { id: bytes.toString('latin1', ID_AT, SEAL_AT), issued, age };
  }
}
