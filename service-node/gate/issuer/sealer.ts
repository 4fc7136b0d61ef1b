/**
 * Cookie values that the gate knows again without storing them. Each is base64url of
 *
 *     version (1), contents, seal (24)
 *
 * The seal is an HMAC of the rest and the site.
 */

import { createHmac, createSecretKey, type KeyObject, timingSafeEqual } from 'node:crypto';

const SEAL_BYTES = 24;

export class Sealer {
  readonly #key: KeyObject;
  readonly #version: number;
  readonly #sealAt: number;
  readonly #wellFormed: RegExp;

  /** `sealAt` is a multiple of three, so that a value has no spare bits and one spelling. */
  constructor(key: Uint8Array, version: number, sealAt: number) {
    this.#key = createSecretKey(key);
    this.#version = version;
    this.#sealAt = sealAt;
    this.#wellFormed = new RegExp(`^[\\w-]{${((sealAt + SEAL_BYTES) / 3) * 4}}$`);
  }

  /** Room for a whole value, with its version filled in. */
  blank(): Buffer {
    const bytes = Buffer.alloc(this.#sealAt + SEAL_BYTES);
    bytes.writeUInt8(this.#version);
    return bytes;
  }

  seal(bytes: Buffer, site: string): string {
    bytes.set(this.#sealOf(bytes, site), this.#sealAt);
    return bytes.toString('base64url');
  }

  /** Undefined if it is forged, another site's or of another version. */
  open(value: string, site: string): Buffer | undefined {
    if (!this.#wellFormed.test(value)) return undefined;
    const bytes = Buffer.from(value, 'base64url');
    const isGenuine = timingSafeEqual(this.#sealOf(bytes, site), bytes.subarray(this.#sealAt));
    return isGenuine && bytes.readUInt8() === this.#version ? bytes : undefined;
  }

  #sealOf(bytes: Buffer, site: string): Buffer {
    const mac = createHmac('sha256', this.#key).update(bytes.subarray(0, this.#sealAt));
    return mac.update(site).digest().subarray(0, SEAL_BYTES);
  }
}
