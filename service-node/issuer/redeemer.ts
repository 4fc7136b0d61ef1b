/** Checks a token and records it as spent. The checks run cheapest first. */

import { createHash } from 'node:crypto';
import { messageOf } from '../../sdk-ts/errors.js';
import { equalPublic, fromBase64url } from '../../sdk-ts/wire/bytes.js';
import { siteChallenge } from '../../sdk-ts/wire/challenge.js';
import { parseToken, type Token } from '../../sdk-ts/wire/token.js';
import { Refusal } from '../refusal.js';
import type { Store } from '../store/store.js';
import type { Keyring, TokenKey } from './keyring.js';

/** Enough of a key's id to tell the live keys apart in the store. */
const LEDGER_NAME_BYTES = 8;

export class Redeemer {
  readonly #keyring: Keyring;
  readonly #store: Store;
  readonly #spendsPerKey: number;

  constructor(keyring: Keyring, store: Store, spendsPerKey: number) {
    this.#keyring = keyring;
    this.#store = store;
    this.#spendsPerKey = spendsPerKey;
  }

  /** Resolves to the token's key once the token is on record as spent. */
  async redeem(site: string, encoded: string): Promise<TokenKey | Refusal> {
    let token: Token;
    try {
      token = parseToken(fromBase64url(encoded, 'the token'));
    } catch (error) {
      return new Refusal('token-malformed', messageOf(error));
    }
    const key = this.#check(site, token);
    return key instanceof Refusal ? key : this.#spend(key, token);
  }

  #check(site: string, token: Token): TokenKey | Refusal {
    // The issuer never sees the challenge, so it is here that a token is held to its site.
    const digest = createHash('sha256').update(siteChallenge(token.type, site)).digest();
    if (!equalPublic(digest, token.challengeDigest)) return new Refusal('token-other-site');
    const key = this.#keyring
      .live()
      .find(({ type, id }) => type === token.type && equalPublic(id, token.keyId));
    if (key === undefined) return new Refusal('token-expired');
    return key.secretKey.check(token.input, token.authenticator)
      ? key
      : new Refusal('token-forged');
  }

  async #spend(key: TokenKey, token: Token): Promise<TokenKey | Refusal> {
    const name = key.id.subarray(0, LEDGER_NAME_BYTES);
    const ledger = {
      name,
      expires: key.notAfter,
      capacity: this.#spendsPerKey,
      staysExpired: true,
    };
    switch (await this.#store.record(ledger, token.nonce, 1).catch(() => {})) {
      case 'recorded':
        return key;
      case 'limit-reached':
        return new Refusal('token-spent');
      case 'ledger-full':
        return new Refusal('gate-full', "this key's list of spent tokens is full");
      case 'ledger-expired':
        return new Refusal('token-expired');
      default:
        return new Refusal('store-failed');
    }
  }
}
