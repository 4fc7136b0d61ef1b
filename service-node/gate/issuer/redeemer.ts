/** Verifies a token (RFC 9578, section 5) and records it as spent. Cheap checks come first. */

import { equalPublic, fromBase64url } from '../../../sdk-ts/wire/bytes.js';
import { siteChallenge } from '../../../sdk-ts/wire/challenge.js';
import { expandToken, parseCompactToken } from '../../../sdk-ts/wire/compact-token.js';
import { parseToken, type Token, truncateKeyId } from '../../../sdk-ts/wire/token.js';
import { sha256 } from '../../common/hash.js';
import type { Policy } from '../policy/policy.js';
import { parseOrRefuse, Refusal } from '../refusal.js';
import type { Settings } from '../settings/schema.js';
import type { Store } from '../store/store.js';
import type { TokenKey } from './key-derivation.js';
import type { Keyring } from './keyring.js';
import type { SiteNames } from './site-names.js';

/** Enough of a key's id to tell the live keys apart in the store. */
const LEDGER_NAME_BYTES = 8;

/** The key of a token that is now on record as spent, or why the token is refused. */
type Redemption = TokenKey | Refusal;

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

  /**
   * `flow` is the circuit, so that one cannot fill the rate limiter's queue. `hasRoomFor` is asked
   * before the token is spent, so that it stays good.
   */
  async redeem(
    site: string,
    encoded: string,
    flow: object,
    hasRoomFor: (keyClass: TokenKey['keyClass']) => boolean,
  ): Promise<Redemption> {
    const parse = (): Token => parseToken(fromBase64url(encoded, 'the token'));
    const token = parseOrRefuse('token-malformed', parse);
    if (token instanceof Refusal) return token;
    // The issuer never sees the challenge, so it is here that a token is held to its site.
    const digest = sha256(siteChallenge(token.type, site));
    if (!equalPublic(digest, token.challengeDigest)) return new Refusal('token-other-site');
    const key = this.#find(site, token);
    if (key instanceof Refusal) return key;
    if (!hasRoomFor(key.keyClass)) return new Refusal('gate-full');
    return this.#redeem(site, key, token, 0, flow);
  }

  /** The same for the form that an introduction carries. A higher priority is checked first. */
  async redeemCompact(site: string, bytes: Uint8Array, priority: number): Promise<Redemption> {
    const compact = parseOrRefuse('token-malformed', () => parseCompactToken(bytes));
    if (compact instanceof Refusal) return compact;
    const key = this.#deps.keyring
      .accepted(site)
      .find((it) => it.type === compact.type && truncateKeyId(it.id) === compact.truncatedKeyId);
    if (key === undefined) return new Refusal('token-expired');
    return this.#redeem(site, key, expandToken(compact, site, key.id), priority);
  }

  async #redeem(
    site: string,
    key: TokenKey,
    token: Token,
    priority: number,
    flow?: object,
  ): Promise<Redemption> {
    const check = (): boolean => key.secretKey.check(token.input, token.authenticator);
    const isGenuine = await this.#deps.policy.limiters.tokens.spendOn(check, priority, flow);
    if (isGenuine === 'turned-away') return new Refusal('gate-busy');
    if (!isGenuine) return new Refusal('token-forged');
    // While it queued, the store may have been reopened without this key's records.
    const stillAccepted = this.#find(site, token);
    if (stillAccepted instanceof Refusal) return stillAccepted;
    this.#deps.names.noteUse(site);
    return this.#spend(key, token);
  }

  #find(site: string, token: Token): TokenKey | Refusal {
    const keys = this.#deps.keyring.accepted(site);
    if (keys.length === 0) return this.#deps.keyring.absence;
    const key = keys.find(({ type, id }) => type === token.type && equalPublic(id, token.keyId));
    return key ?? new Refusal('token-expired');
  }

  async #spend(key: TokenKey, token: Token): Promise<Redemption> {
    const name = key.termId.subarray(0, LEDGER_NAME_BYTES);
    const capacity = this.#deps.settings.spendsPerKey;
    const ledger = { name, expires: key.notAfter, capacity, staysExpired: true };
    // The id includes the key. Otherwise a nonce spent under one name would be spent under all.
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
