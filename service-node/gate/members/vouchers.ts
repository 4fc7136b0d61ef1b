/**
 * The cookie by which a browser shows that the site has vouched for it. Its value is base64url of
 *
 *     version (1), basis (1), mark (8), expiry (6), random id (9), generation (1), subject (16), seal (24)
 *
 * Numbers are big-endian. The generation is that of the member key. It and the subject are masked by a hash of the id and the
 * site, since they are the same under all of the gate's names.
 */

import { randomBytes } from 'node:crypto';
import { lru } from 'tiny-lru';
import { cookieReader } from '../../../sdk-ts/wire/cookies.js';
import { MEMBER_COOKIE } from '../../../sdk-ts/wire/names.js';
import type { Secret } from '../../common/secret.js';
import { addCookie } from '../http/cookies.js';
import type { Visit } from '../http/visit.js';
import type { Keyring } from '../issuer/keyring.js';
import { Sealer } from '../issuer/sealer.js';
import type { SiteClocks } from '../site-clocks.js';

const VERSION = 1;
const [BASIS_AT, MARK_AT, EXPIRY_AT, ID_AT] = [1, 2, 10, 16];
const [GENERATION_AT, SUBJECT_AT, SEAL_AT] = [25, 26, 42];
/** A grant, or the site's answer to a question. */
const BASES = ['grant', 'answer'] as const;
const DAY = 86_400;
const LIFE_SECONDS = 7 * DAY;
/** A browser drops the cookie. This is for its requests that are on their way, or have had no answer yet. */
const MAX_ENDED = 20_000;

export type Basis = (typeof BASES)[number];

export interface Voucher {
  id: string;
  basis: Basis;
  /** For a grant, the names of the site's cookies that came with it, as `bitsOf` gives them. For an answer, its origin. */
  mark: bigint;
  subject: Buffer;
  isDueForRenewal: boolean;
}

interface VoucherDeps {
  secret: Secret;
  clocks: SiteClocks;
  keyring: Pick<Keyring, 'schedule'>;
}

const valuesIn = cookieReader(MEMBER_COOKIE);

export class Vouchers {
  readonly #deps: VoucherDeps;
  readonly #sealer: Sealer;
  readonly #ended = lru<true>(MAX_ENDED);

  constructor(deps: VoucherDeps) {
    this.#deps = deps;
    this.#sealer = new Sealer(deps.secret.derive('voucher'), VERSION, SEAL_AT);
  }

  isShown({ request }: Visit): boolean {
    return valuesIn(request.headers.cookie).length > 0;
  }

  read({ request, site }: Visit): Voucher | undefined {
    for (const value of valuesIn(request.headers.cookie)) {
      const voucher = this.#open(value, site);
      if (voucher) return voucher;
    }
    return undefined;
  }

  /** The cookie ends with the browser's session, as a login may. */
  give(visit: Visit, subject: Buffer, basis: Basis, mark: bigint): Voucher {
    const bytes = this.#sealer.blank();
    bytes.writeUInt8(BASES.indexOf(basis), BASIS_AT);
    bytes.writeBigUInt64BE(mark, MARK_AT);
    const expires = this.#deps.clocks(visit.site).now() + LIFE_SECONDS;
    bytes.writeUIntBE(expires, EXPIRY_AT, ID_AT - EXPIRY_AT);
    bytes.set(randomBytes(GENERATION_AT - ID_AT), ID_AT);
    bytes.writeUInt8(this.generation ?? 0, GENERATION_AT);
    bytes.set(subject, SUBJECT_AT);
    const id = this.#toggleMask(bytes, visit.site);
    addCookie(visit, MEMBER_COOKIE, this.#sealer.seal(bytes, visit.site));
    return { id, basis, mark, subject, isDueForRenewal: false };
  }

  end({ id }: Voucher): void {
    this.#ended.set(id, true);
  }

  /** Unless the response gives another. */
  removeFrom(visit: Visit): void {
    if (!visit.cookies?.[MEMBER_COOKIE]) addCookie(visit, MEMBER_COOKIE, '', 0);
  }

  /** Of the member key. Undefined while the store has not said. */
  get generation(): number | undefined {
    const generation = this.#deps.keyring.schedule?.lastGeneration('member');
    return generation && generation % 256;
  }

  #open(value: string, site: string): Voucher | undefined {
    const bytes = this.#sealer.open(value, site);
    if (bytes === undefined) return undefined;
    const id = this.#toggleMask(bytes, site);
    const left = bytes.readUIntBE(EXPIRY_AT, ID_AT - EXPIRY_AT) - this.#deps.clocks(site).now();
    const [basis, generation] = [BASES[bytes.readUInt8(BASIS_AT)], bytes.readUInt8(GENERATION_AT)];
    const isVoid = generation !== (this.generation ?? generation) || this.#ended.has(id);
    if (left <= 0 || isVoid || basis === undefined) return undefined;
    const subject = Buffer.from(bytes.subarray(SUBJECT_AT, SEAL_AT));
    const mark = bytes.readBigUInt64BE(MARK_AT);
    return { id, basis, mark, subject, isDueForRenewal: left < LIFE_SECONDS - DAY };
  }

  /** Returns the id. */
  #toggleMask(bytes: Buffer, site: string): string {
    const id = bytes.toString('hex', ID_AT, GENERATION_AT);
    const mask = this.#deps.secret.derive('voucher', site, id);
    for (let at = GENERATION_AT; at < SEAL_AT; at++) {
      bytes.writeUInt8(bytes.readUInt8(at) ^ mask.readUInt8(at - GENERATION_AT), at);
    }
    return id;
  }
}
