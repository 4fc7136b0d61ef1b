/** The token keys. None is stored: each derives from the secret and its place in the schedule. */

import { KEY_CLASSES, type KeyClass, type ListedKey } from '../../sdk-ts/wire/issuer-directory.js';
import { keyIdOf, RISTRETTO255, type TokenType, truncateKeyId } from '../../sdk-ts/wire/token.js';
import type { Clock } from '../clock.js';
import type { Schedule, Term } from './schedule.js';
import type { Secret } from './secret.js';
import type { DeriveKey, SecretKey } from './secret-key.js';

export interface KeyInfo extends ListedKey {
  type: TokenType;
  keyClass: KeyClass;
  generation: number;
  /** False once a newer key has taken over. Its tokens are still accepted until `notAfter`. */
  issues: boolean;
}

export interface TokenKey extends KeyInfo {
  id: Uint8Array;
  /** Left to the garbage collector, since a check that waits in a queue may still hold it. */
  secretKey: SecretKey;
}

interface KeyringOptions {
  secret: Secret;
  deriveKey: DeriveKey;
  clock: Clock;
  tokenTypes: readonly TokenType[];
  /** The same object until there is a rotation. Undefined while the rotations are not known. */
  schedule(): Schedule | undefined;
}

/**
 * Keys that are live together, or one after the other, must differ in their truncated id.
 * Derivation retries until the id falls in the key's own slot, which needs no knowledge of the
 * other keys. The keys of a class take turns in four of the eight slots.
 */
const SLOTS = 8;
const SLOTS_PER_CLASS = 4;
const NO_KEYS: readonly TokenKey[] = [];

export class Keyring {
  readonly #options: KeyringOptions;
  #cached: { schedule: Schedule; from: number; until: number; keys: TokenKey[] } | undefined;

  constructor(options: KeyringOptions) {
    this.#options = options;
  }

  /**
   * Work keys before member keys, and the current before the previous. The same array until they
   * change. Empty while the rotations are not known, since any guess might be a void key.
   */
  live(): readonly TokenKey[] {
    const [schedule, now] = [this.#options.schedule(), this.#options.clock()];
    if (schedule === undefined) return NO_KEYS;
    const cached = this.#cached;
    if (cached?.schedule === schedule && now >= cached.from && now < cached.until) {
      return cached.keys;
    }
    const keys = KEY_CLASSES.flatMap((keyClass) =>
      this.typesOf(keyClass).flatMap((type) =>
        schedule.live(keyClass, now).map((term, at) => this.#derive(schedule, type, term, !at)),
      ),
    );
    const until = Math.min(...KEY_CLASSES.map((keyClass) => schedule.nextChange(keyClass, now)));
    this.#cached = { schedule, from: now, until, keys };
    return keys;
  }

  /** Every key that is or may become live from `from` to just before `until`, oldest first. */
  liveBetween(from: number, until: number): ListedKey[] {
    const schedule = this.#options.schedule();
    if (schedule === undefined) throw new Error('the store has not said which keys are in force');
    return schedule.toCommit(from, until, this.#options.clock()).flatMap((term) =>
      this.typesOf(term.keyClass).map((type) => {
        const { secretKey, publicKey } = this.#derive(schedule, type, term, false);
        secretKey.free();
        const { keyClass, notBefore, notAfter } = term;
        return { type, keyClass, notBefore, notAfter, publicKey };
      }),
    );
  }

  /** Only Postern's clients can use a grant, and they have no use for type 1. */
  typesOf(keyClass: KeyClass): readonly TokenType[] {
    return keyClass === 'work' ? this.#options.tokenTypes : [RISTRETTO255];
  }

  #derive(schedule: Schedule, type: TokenType, term: Term, issues: boolean): TokenKey {
    const { secret, deriveKey } = this.#options;
    const { keyClass, epoch, notBefore, notAfter } = term;
    const { generation, at } = term.of;
    const turn = (epoch + generation) % SLOTS_PER_CLASS;
    const slot = KEY_CLASSES.indexOf(keyClass) * SLOTS_PER_CLASS + turn;
    // With its end in the seed, a key cannot outlive its spent records if the period is changed.
    const context = [type, keyClass, epoch * schedule.epochSeconds[keyClass], notAfter, generation];
    // With its time, a rotation gives new keys even if a lost store has reset the count.
    if (generation > 0) context.push(at);
    for (let attempt = 0; ; attempt++) {
      const secretKey = deriveKey(type, secret.derive('token-key', ...context, attempt));
      const publicKey = secretKey.publicKey();
      const id = keyIdOf(publicKey);
      if (truncateKeyId(id) % SLOTS === slot) {
        const info = { type, keyClass, generation, notBefore, notAfter, issues, publicKey };
        return { ...info, id, secretKey };
      }
      secretKey.free();
    }
  }
}
