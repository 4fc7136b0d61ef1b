/**
 * Gives out passes and recognises them. The cookie's value is base64url of
 *
 *     version (1), lane (1), expiry (6, big-endian), random id (16), seal (24)
 *
 * The seal covers the rest and the site, so the cookie outlives the process; the counter does not.
 */

import {
  createHmac,
  createSecretKey,
  type KeyObject,
  randomFillSync,
  timingSafeEqual,
} from 'node:crypto';
import { PASS_COOKIE } from '../../sdk-ts/wire/names.js';
import type { Clock } from '../clock.js';
import type { Secret } from '../issuer/secret.js';
import { Refusal } from '../refusal.js';
import { Pass } from './pass.js';
import type { PassSettings } from './settings.js';

const VERSION = 1;
/** By the cookie's lane byte. */
const STANDINGS = ['waited', 'work', 'member'] as const;
const [EXPIRY_AT, ID_AT, SEAL_AT, LENGTH] = [2, 8, 24, 48];
const WELL_FORMED = /^[\w-]{64}$/;

/** What a genuine pass is worth to a gate that has no counter for it: a restart, or a replica. */
const ALLOWANCE_WITHOUT_COUNTER = 30;

export type PassKind = (typeof STANDINGS)[number];

export class Passes {
  readonly #key: KeyObject;
  readonly #clock: Clock;
  readonly #settings: PassSettings;
  /** A counter stays until its pass expires: evicting it early would refill the pass. */
  readonly #counters = new Map<string, Pass>();

  constructor(secret: Secret, clock: Clock, settings: PassSettings) {
    this.#key = createSecretKey(secret.derive('pass'));
    this.#clock = clock;
    this.#settings = settings;
  }

  get size(): number {
    return this.#counters.size;
  }

  get isFull(): boolean {
    return this.#counters.size >= this.#settings.maxPasses;
  }

  /** A new pass, and the `Set-Cookie` header that delivers it. */
  mint(
    site: string,
    kind: PassKind,
    requests = this.#settings.passRequests,
  ): { pass: Pass; setCookie: string } {
    const { passSeconds } = this.#settings;
    const expires = this.#clock() + passSeconds;
    const bytes = Buffer.alloc(LENGTH);
    bytes.set([VERSION, STANDINGS.indexOf(kind)]);
    bytes.writeUIntBE(expires, EXPIRY_AT, ID_AT - EXPIRY_AT);
    randomFillSync(bytes, ID_AT, SEAL_AT - ID_AT);
    bytes.set(this.#seal(bytes, site), SEAL_AT);
    return {
      pass: this.#startCounter(bytes, expires, requests),
      setCookie: `${PASS_COOKIE}=${bytes.toString('base64url')}; Max-Age=${passSeconds}; Path=/; HttpOnly; SameSite=Lax`,
    };
  }

  /** The pass behind a cookie's value, if it is good for another request. */
  open(site: string, value: string): Pass | Refusal {
    if (!WELL_FORMED.test(value)) return new Refusal('pass-invalid');
    const bytes = Buffer.from(value, 'base64url');
    if (!timingSafeEqual(this.#seal(bytes, site), bytes.subarray(SEAL_AT))) {
      return new Refusal('pass-invalid');
    }
    const expires = bytes.readUIntBE(EXPIRY_AT, ID_AT - EXPIRY_AT);
    if (expires <= this.#clock()) return new Refusal('pass-expired');

    const pass = this.#counters.get(idOf(bytes));
    if (pass) return pass.isUsedUp ? new Refusal('pass-used-up') : pass;
    if (this.isFull) return new Refusal('gate-full');
    const allowance = Math.min(ALLOWANCE_WITHOUT_COUNTER, this.#settings.passRequests);
    return this.#startCounter(bytes, expires, allowance);
  }

  forgetExpired(): void {
    const now = this.#clock();
    for (const [id, pass] of this.#counters) {
      if (pass.expires <= now) this.#counters.delete(id);
    }
  }

  #startCounter(bytes: Buffer, expires: number, requests: number): Pass {
    const pass = new Pass(
      STANDINGS[bytes.readUInt8(1)] ?? 'waited',
      expires,
      requests,
      this.#settings.passConcurrency,
    );
    this.#counters.set(idOf(bytes), pass);
    return pass;
  }

  #seal(bytes: Buffer, site: string): Buffer {
    const mac = createHmac('sha256', this.#key).update(bytes.subarray(0, SEAL_AT)).update(site);
    return mac.digest().subarray(0, LENGTH - SEAL_AT);
  }
}

function idOf(bytes: Buffer): string {
  return bytes.toString('latin1', ID_AT, SEAL_AT);
}
