/**
 * A ticket says since when its holder has waited, so the gate need not remember. It is base64url of
 *
 *     version (1), time of issue (5, big-endian), random id (12), seal (24)
 *
 * The seal covers the rest and the site.
 */

import {
  createHmac,
  createSecretKey,
  type KeyObject,
  randomFillSync,
  timingSafeEqual,
} from 'node:crypto';
import type { Clock } from '../clock.js';
import type { Secret } from '../issuer/secret.js';
import { TICKET_SECONDS, type Ticket } from './line.js';

const VERSION = 1;
const [ISSUED_AT, ID_AT, SEAL_AT, LENGTH] = [1, 6, 18, 42];
const WELL_FORMED = /^[\w-]{56}$/;

export class Tickets {
  readonly #key: KeyObject;
  readonly #clock: Clock;

  constructor(secret: Secret, clock: Clock) {
    this.#key = createSecretKey(secret.derive('ticket'));
    this.#clock = clock;
  }

  issue(site: string): string {
    const bytes = Buffer.alloc(LENGTH);
    bytes.writeUInt8(VERSION);
    bytes.writeUIntBE(this.#clock(), ISSUED_AT, ID_AT - ISSUED_AT);
    randomFillSync(bytes, ID_AT, SEAL_AT - ID_AT);
    bytes.set(this.#seal(bytes, site), SEAL_AT);
    return bytes.toString('base64url');
  }

  /** Undefined if it is forged, expired or another site's. */
  open(site: string, value: string): Ticket | undefined {
    if (!WELL_FORMED.test(value)) return undefined;
    const bytes = Buffer.from(value, 'base64url');
    const isGenuine = timingSafeEqual(this.#seal(bytes, site), bytes.subarray(SEAL_AT));
    if (!isGenuine || bytes.readUInt8() !== VERSION) return undefined;
    const issued = bytes.readUIntBE(ISSUED_AT, ID_AT - ISSUED_AT);
    if (issued + TICKET_SECONDS <= this.#clock()) return undefined;
    return { id: bytes.toString('latin1', ID_AT, SEAL_AT), issued };
  }

  #seal(bytes: Buffer, site: string): Buffer {
    const mac = createHmac('sha256', this.#key).update(bytes.subarray(0, SEAL_AT)).update(site);
    return mac.digest().subarray(0, LENGTH - SEAL_AT);
  }
}
