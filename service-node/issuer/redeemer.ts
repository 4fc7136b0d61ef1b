/** Checks a token and records it as spent. The checks run cheapest first. */

import { createHash } from 'node:crypto';
import { messageOf } from '../../sdk-ts/errors.js';
import { equalPublic, fromBase64url } from '../../sdk-ts/wire/bytes.js';
import { siteChallenge } from '../../sdk-ts/wire/challenge.js';
import {
  type CompactToken,
  expandToken,
  parseCompactToken,
} from '../../sdk-ts/wire/compact-token.js';
import { parseToken, type Token, truncateKeyId } from '../../sdk-ts/wire/token.js';
import { Refusal } from '../refusal.js';
import type { IssuerParts } from './issuer.js';
import type { Keyring, TokenKey } from './keyring.js';

/** Enough of a key's id to tell the live keys apart in the store. */
const LEDGER_NAME_BYTES = 8;

export class Redeemer {
  /** Tokens that were spent, by class. */
  readonly spent = new Map<string, number>();
  readonly #keyring: Keyring;
  readonly #parts: IssuerParts;

  constructor(keyring: Keyring, parts: IssuerParts) {
    this.#keyring = keyring;
    this.#parts = parts;
  }

  /** Resolves to the token's key once the token is on record as spent. */
  async redeem(site: string, encoded: string): Promise<TokenKey | Refusal> {
    let token: Token;
    try {
      token = parseToken(fromBase64url(encoded, 'the token'));
    } catch (error) {
      return new Refusal('token-malformed', messageOf(error));
    }
    const key = this.#keyFor(site, token);
    return key instanceof Refusal ? key : this.#checkAndSpend(key, token, 0);
  }

  /** The same for the form that an introduction carries. A higher priority is checked first. */
  async redeemCompact(
    site: string,
    bytes: Uint8Array,
    priority: number,
  ): Promise<TokenKey | Refusal> {
    let compact: CompactToken;
    try {
      compact = parseCompactToken(bytes);
    } catch (error) {
      return new Refusal('token-malformed', messageOf(error));
    }
    const key = this.#keyring
      .live()
      .find(
        ({ type, id }) => type === compact.type && truncateKeyId(id) === compact.truncatedKeyId,
      );
    if (key === undefined) return new Refusal('token-expired');
    return this.#checkAndSpend(key, expandToken(compact, site, key.id), priority);
  }

  async #checkAndSpend(key: TokenKey, token: Token, priority: number): Promise<TokenKey | Refusal> {
    const check = (): boolean => key.secretKey.check(token.input, token.authenticator);
    const isGenuine = await this.#parts.policy.rations.tokens.spendOn(check, priority);
    if (isGenuine === 'turned-away') return new Refusal('gate-busy');
    return isGenuine ? this.#spend(key, token) : new Refusal('token-forged');
  }

  #keyFor(site: string, token: Token): TokenKey | Refusal {
    // The issuer never sees the challenge, so it is here that a token is held to its site.
    const digest = createHash('sha256').update(siteChallenge(token.type, site)).digest();
    if (!equalPublic(digest, token.challengeDigest)) return new Refusal('token-other-site');
    const keys = this.#keyring.live();
    if (keys.length === 0) return new Refusal('store-failed');
    const key = keys.find(({ type, id }) => type === token.type && equalPublic(id, token.keyId));
    return key ?? new Refusal('token-expired');
  }

  async #spend(key: TokenKey, token: Token): Promise<TokenKey | Refusal> {
    const name = key.id.subarray(0, LEDGER_NAME_BYTES);
    const ledger = {
      name,
      expires: key.notAfter,
      capacity: this.#parts.settings.spendsPerKey,
      staysExpired: true,
    };
    switch (await this.#parts.store.record(ledger, token.nonce, 1).catch(() => {})) {
      case 'recorded':
        this.spent.set(key.keyClass, (this.spent.get(key.keyClass) ?? 0) + 1);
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
