/** Checks a token and records it as spent. The checks run cheapest first. */

import { messageOf } from '../../../sdk-ts/errors.js';
import { equalPublic, fromBase64url } from '../../../sdk-ts/wire/bytes.js';
import { siteChallenge } from '../../../sdk-ts/wire/challenge.js';
import {
  type CompactToken,
  expandToken,
  parseCompactToken,
} from '../../../sdk-ts/wire/compact-token.js';
import { parseToken, type Token, truncateKeyId } from '../../../sdk-ts/wire/token.js';
import { sha256 } from '../../common/hash.js';
import type { Policy } from '../policy/policy.js';
import { Refusal } from '../refusal.js';
import type { Settings } from '../settings/schema.js';
import type { Store } from '../store/store.js';
import type { TokenKey } from './key-derivation.js';
import type { Keyring } from './keyring.js';
import type { SiteNames } from './site-names.js';

/** Enough of a key's id to tell the live keys apart in the store. */
const LEDGER_NAME_BYTES = 8;

interface RedeemerDeps {
  keyring: Keyring;
  names: SiteNames;
  policy: Policy;
  store: Pick<Store, 'record'>;
  settings: Pick<Settings, 'spendsPerKey'>;
}

export class Redeemer {
  /** Tokens that were spent, by class. */
  readonly spent = new Map<string, number>();
  readonly #deps: RedeemerDeps;

  constructor(deps: RedeemerDeps) {
    this.#deps = deps;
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
    return key instanceof Refusal ? key : this.#checkAndSpend(site, key, token, 0);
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
    const key = this.#deps.keyring
      .accepted(site)
      .find(
        ({ type, id }) => type === compact.type && truncateKeyId(id) === compact.truncatedKeyId,
      );
    if (key === undefined) return new Refusal('token-expired');
    return this.#checkAndSpend(site, key, expandToken(compact, site, key.id), priority);
  }

  async #checkAndSpend(
    site: string,
    key: TokenKey,
    token: Token,
    priority: number,
  ): Promise<TokenKey | Refusal> {
    const check = (): boolean => key.secretKey.check(token.input, token.authenticator);
    const isGenuine = await this.#deps.policy.limiters.tokens.spendOn(check, priority);
    if (isGenuine === 'turned-away') return new Refusal('gate-busy');
    if (!isGenuine) return new Refusal('token-forged');
    // While it queued, the store may have been reopened without this key's records.
    const stillAccepted = this.#find(site, token);
    if (stillAccepted instanceof Refusal) return stillAccepted;
    this.#deps.names.noteUse(site);
    return this.#spend(key, token);
  }

  #keyFor(site: string, token: Token): TokenKey | Refusal {
    // The issuer never sees the challenge, so it is here that a token is held to its site.
    const digest = sha256(siteChallenge(token.type, site));
    if (!equalPublic(digest, token.challengeDigest)) return new Refusal('token-other-site');
    return this.#find(site, token);
  }

  #find(site: string, token: Token): TokenKey | Refusal {
    const keys = this.#deps.keyring.accepted(site);
    if (keys.length === 0) return this.#deps.keyring.absence;
    const key = keys.find(({ type, id }) => type === token.type && equalPublic(id, token.keyId));
    return key ?? new Refusal('token-expired');
  }

  async #spend(key: TokenKey, token: Token): Promise<TokenKey | Refusal> {
    const name = key.termId.subarray(0, LEDGER_NAME_BYTES);
    const ledger = {
      name,
      expires: key.notAfter,
      capacity: this.#deps.settings.spendsPerKey,
      staysExpired: true,
    };
    // With the key, or a nonce that was spent under one name would show as spent under another.
    const id = equalPublic(key.id, key.termId) ? token.nonce : sha256(key.id, token.nonce);
    switch (await this.#deps.store.record(ledger, id, 1).catch(() => {})) {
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
