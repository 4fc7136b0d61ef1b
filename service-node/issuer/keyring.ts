/** Which token keys are live at a given time. Nothing is stored: each derives from the secret. */

import type { ListedKey } from '../../sdk-ts/wire/issuer-directory.js';
import { keyIdOf, type TokenType, truncateKeyId } from '../../sdk-ts/wire/token.js';
import type { Clock } from '../clock.js';
import type { Secret } from './secret.js';
import type { DeriveKey, SecretKey } from './secret-key.js';

export interface TokenKey extends ListedKey {
  type: TokenType;
  id: Uint8Array;
  /** False once a newer key has taken over. Its tokens are still accepted until `notAfter`. */
  issues: boolean;
  secretKey: SecretKey;
}

export interface KeyringOptions {
  secret: Secret;
  deriveKey: DeriveKey;
  clock: Clock;
  tokenTypes: readonly TokenType[];
  epochSeconds: number;
}

const KEY_CLASS = 'work';
const GENERATION = 0;

/**
 * Keys that are live together must differ in their truncated id. Derivation retries until the id
 * falls in a slot that belongs to the epoch, which needs no knowledge of the other keys. Work keys
 * take turns in four of the eight slots; the rest are for a second class.
 */
const SLOTS = 8;
const SLOTS_PER_CLASS = 4;

export class Keyring {
  readonly #options: KeyringOptions;
  #epoch = Number.NaN;
  #keys: readonly TokenKey[] = [];

  constructor(options: KeyringOptions) {
    this.#options = options;
  }

  /** The current and the previous key of each type, current first. The same array all epoch. */
  live(): readonly TokenKey[] {
    const { clock, epochSeconds, tokenTypes } = this.#options;
    const epoch = Math.floor(clock() / epochSeconds);
    if (epoch !== this.#epoch) {
      this.#keys = tokenTypes.flatMap((type) => [
        this.#derive(type, epoch, true),
        this.#derive(type, epoch - 1, false),
      ]);
      this.#epoch = epoch;
    }
    return this.#keys;
  }

  /** Every key that is live at some time from `from` to just before `until`, oldest first. */
  liveBetween(from: number, until: number): ListedKey[] {
    const { epochSeconds, tokenTypes } = this.#options;
    const keys: ListedKey[] = [];
    for (let epoch = Math.floor(from / epochSeconds) - 1; epoch * epochSeconds < until; epoch++) {
      for (const type of tokenTypes) {
        const { secretKey, id, issues, ...listed } = this.#derive(type, epoch, false);
        secretKey.free();
        keys.push(listed);
      }
    }
    return keys;
  }

  #derive(type: TokenType, epoch: number, issues: boolean): TokenKey {
    const { secret, deriveKey, epochSeconds } = this.#options;
    const [notBefore, notAfter] = [epoch * epochSeconds, (epoch + 2) * epochSeconds];
    for (let attempt = 0; ; attempt++) {
      // With its end in the seed, a key cannot outlive its spent records if the period is changed.
      const seed = secret.derive(
        'token-key',
        type,
        KEY_CLASS,
        notBefore,
        notAfter,
        GENERATION,
        attempt,
      );
      const secretKey = deriveKey(type, seed);
      const publicKey = secretKey.publicKey();
      const id = keyIdOf(publicKey);
      if (truncateKeyId(id) % SLOTS === epoch % SLOTS_PER_CLASS) {
        return { type, keyClass: KEY_CLASS, notBefore, notAfter, issues, id, publicKey, secretKey };
      }
      secretKey.free();
    }
  }
}
