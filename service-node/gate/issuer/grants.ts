/**
 * A grant says that the site counts a visitor as a member. The gate seals it, and later takes it in
 * payment for tokens:
 *
 *     version (1), nonce (16), AES-256-GCM of [tokens (1), expiry (6), subject (16)], tag (16)
 *
 * The key derives from the nonce and the site, so each grant has its own.
 */

import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import pLimit, { type LimitFunction } from 'p-limit';
import { formatGrant, parseGrant, parseGrantField } from '../../../sdk-ts/wire/grant.js';
import { MAX_BATCH } from '../../../sdk-ts/wire/work.js';
import { sha256 } from '../../common/hash.js';
import type { Secret } from '../../common/secret.js';
import { Refusal } from '../refusal.js';
import type { Settings } from '../settings/schema.js';
import type { SiteClocks } from '../site-clocks.js';
import { briefLedger, type Ledger, type Store } from '../store/store.js';
import type { TokenKey } from './key-derivation.js';
import { ANSWERS_PER_PAYMENT, refusalFor } from './work-verifier.js';

export interface Grant {
  tokens: number;
  /** A keyed hash of the site's name for the member. */
  subject: Buffer;
}

interface Opened extends Grant {
  expires: number;
  nonce: Buffer;
}

interface Claim {
  header: string;
  site: string;
  key: TokenKey;
  body: Uint8Array;
  tokens: number;
}

type Evaluate = () => Promise<Uint8Array | Refusal>;

const VERSION = 1;
const [NONCE_AT, TEXT_AT, TAG_AT, LENGTH] = [1, 17, 40, 56];
const [EXPIRY_AT, SUBJECT_AT, SUBJECT_BYTES] = [1, 7, 16];
const IV = Buffer.alloc(12);
const GRANT_SECONDS = 300;
const LEDGER_CAPACITY = 100_000;

interface GrantDeps {
  secret: Secret;
  store: Pick<Store, 'record' | 'tally'>;
  settings: Pick<Settings, 'memberTokens' | 'spendsPerKey'>;
  clocks: SiteClocks;
}

export class Grants {
  readonly #deps: GrantDeps;
  /** One for each grant that is being claimed. */
  readonly #mutexes = new Map<string, { mutex: LimitFunction; users: number }>();

  constructor(deps: GrantDeps) {
    this.#deps = deps;
  }

  /** Reads the header as the site sends it. Undefined if it is malformed. */
  read(header: string): Grant | undefined {
    const { settings } = this.#deps;
    const field = parseGrantField(header, 'subject');
    if (field === undefined) return undefined;
    return {
      tokens: Math.min(field.tokens, MAX_BATCH, settings.memberTokens),
      subject: this.subjectOf(field.value),
    };
  }

  /** The hash leaves out the site. Otherwise each `Host` would give a member a new allowance. */
  subjectOf(name: string): Buffer {
    return this.#deps.secret.derive('subject', name).subarray(0, SUBJECT_BYTES);
  }

  /** The header as the visitor gets it. */
  seal({ tokens, subject }: Grant, site: string): string {
    const text = Buffer.concat([Buffer.alloc(SUBJECT_AT), subject]);
    text.writeUInt8(tokens);
    const expires = this.#deps.clocks(site).now() + GRANT_SECONDS;
    text.writeUIntBE(expires, EXPIRY_AT, SUBJECT_AT - EXPIRY_AT);
    const nonce = randomBytes(TEXT_AT - NONCE_AT);
    const cipher = createCipheriv('aes-256-gcm', this.#keyFor(nonce, site), IV);
    const parts = [nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()];
    return formatGrant({ tokens, sealed: Buffer.concat([Buffer.of(VERSION), ...parts]) });
  }

  /**
   * Has `evaluate` make the tokens, and gives them once the member's allowance is charged. That comes
   * last, so a batch that is refused for any reason costs none.
   */
  async charge(claim: Claim, evaluate: Evaluate): Promise<Uint8Array | Refusal> {
    const grant = this.#open(claim.header, claim.site);
    if (grant === undefined) return new Refusal('grant-invalid');
    if (grant.expires <= this.#deps.clocks(claim.site).now()) return new Refusal('grant-expired');
    if (claim.tokens > grant.tokens) {
      return new Refusal('batch-too-large', `the grant is for ${grant.tokens} tokens`);
    }
    // Copies of a request run one at a time. Otherwise each would be charged.
    const name = grant.nonce.toString('hex');
    const lock = this.#mutexes.get(name) ?? { mutex: pLimit(1), users: 0 };
    this.#mutexes.set(name, lock);
    lock.users += 1;
    return lock
      .mutex(() => this.#pay(grant, claim, evaluate))
      .catch(() => new Refusal('store-failed'))
      .finally(() => --lock.users === 0 && this.#mutexes.delete(name));
  }

  async #pay(grant: Opened, claim: Claim, evaluate: Evaluate): Promise<Uint8Array | Refusal> {
    const { store, settings } = this.#deps;
    const { key, body, tokens } = claim;
    // A grant that is forgotten early, as when the clock is set back, still counts against its subject.
    const grants = briefLedger('grant', grant.expires, LEDGER_CAPACITY);
    const paid = sha256(grant.nonce, key.id, body);
    const use = async (id: Buffer, limit: number): Promise<Refusal | undefined> =>
      refusalFor(await store.record(grants, id, limit), 'grant-used');
    const isPaid = (await store.tally(grants, paid)) > 0;
    if (isPaid) return (await use(paid, ANSWERS_PER_PAYMENT)) ?? evaluate();

    const [tried, grantId] = [sha256(paid), sha256(grant.nonce)];
    const isFirstTry = (await store.tally(grants, tried)) === 0;
    if (isFirstTry && (await store.tally(grants, grantId)) > 0) return new Refusal('grant-used');
    const subjects: Ledger = {
      name: sha256(Buffer.from('subjects'), key.termId).subarray(0, 8),
      expires: key.notAfter,
      capacity: settings.spendsPerKey,
      staysExpired: true,
    };
    const subject = sha256(grant.subject, key.termId);
    // Before the grant is used, so that it stays good for a smaller batch.
    if ((await store.tally(subjects, subject)) + tokens > settings.memberTokens) {
      return new Refusal('member-limit');
    }
    const used = (isFirstTry && (await use(grantId, 1))) || (await use(tried, ANSWERS_PER_PAYMENT));
    if (used) return used;

    const answer = await evaluate();
    if (answer instanceof Refusal) return answer;
    const charge = await store.record(subjects, subject, settings.memberTokens, tokens);
    const over = refusalFor(charge, 'member-limit');
    if (over) return over;
    // The tokens are paid for. If this fails, a repeat is charged again.
    await store.record(grants, paid, ANSWERS_PER_PAYMENT).catch(() => {});
    return answer;
  }

  #open(header: string, site: string): Opened | undefined {
    try {
      const bytes = Buffer.from(parseGrant(header).sealed);
      if (bytes.length !== LENGTH || bytes[0] !== VERSION) return undefined;
      const nonce = bytes.subarray(NONCE_AT, TEXT_AT);
      const decipher = createDecipheriv('aes-256-gcm', this.#keyFor(nonce, site), IV);
      decipher.setAuthTag(bytes.subarray(TAG_AT));
      const ciphertext = bytes.subarray(TEXT_AT, TAG_AT);
      const text = Buffer.concat([decipher.update(ciphertext), decipher.final()]);
      const expires = text.readUIntBE(EXPIRY_AT, SUBJECT_AT - EXPIRY_AT);
      return { tokens: text.readUInt8(), expires, subject: text.subarray(SUBJECT_AT), nonce };
    } catch {
      return undefined;
    }
  }

  #keyFor(nonce: Buffer, site: string): Buffer {
    return this.#deps.secret.derive('grant', VERSION, site, nonce.toString('hex'));
  }
}
