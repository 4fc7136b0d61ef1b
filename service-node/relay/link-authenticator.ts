/** Decides who gets a link, before any X25519 is spent on them. */

import { randomBytes } from 'node:crypto';
import { hex } from '@scure/base';
import type { Equix } from '../../sdk-ts/equix/verifier.js';
import { malformed } from '../../sdk-ts/errors.js';
import { fromUtf8 } from '../../sdk-ts/wire/bytes.js';
import { parsePayment } from '../../sdk-ts/wire/parse-payment.js';
import { HELLO_BYTES } from '../../sdk-ts/wire/relay.js';
import { formatQuote, type Payment } from '../../sdk-ts/wire/work.js';
import type { Clock } from '../common/clock.js';
import { sha256 } from '../common/hash.js';
import { Quotes } from '../common/quotes.js';
import { Secret } from '../common/secret.js';
import { TokenBucket } from '../common/token-bucket.js';
import { type Peer, STEP_SECONDS } from './peer.js';

export type Greeting = { hello: Uint8Array } & (
  | { kind: 'work'; payment: Payment }
  | { kind: 'token'; token: string }
  | { kind: 'relay'; id: string; step: number; mac: Uint8Array }
);

export interface AuthenticatorDeps {
  price: number;
  equix: Equix;
  clock: Clock;
  peer(id: string): Peer | undefined;
  /** Resolves to whether a mark is new. It is remembered until `expires`, over restarts too. */
  admitOnce(mark: Uint8Array, expires: number): Promise<boolean>;
  /** Resolves to why the token was not taken, or to undefined if it was. */
  spend(token: string): Promise<string | undefined>;
}

/** No quote or voucher is good for as long. */
const REMEMBER_SECONDS = 900;
const MAX_REMEMBERED = 100_000;
/** A forgery costs one verification, so this is about a tenth of a core. */
const CHECKS = { perSecond: 2000, burst: 2000 };
/** A voucher is good until the next step ends. This is as far ahead as a session's expiry. */
const VOUCHER_STEPS = 3;
const MARK_BYTES = 16;
const BUSY = 'the relay is too busy';

export function parseGreeting(bytes: Uint8Array): Greeting {
  const hello = bytes.subarray(0, HELLO_BYTES);
  const text = fromUtf8(bytes.subarray(HELLO_BYTES));
  if (text.startsWith('work '))
    return { hello, kind: 'work', payment: parsePayment(text.slice(5)) };
  const token = /^token ([\w-]{1,512}={0,2})$/.exec(text)?.[1];
  if (token) return { hello, kind: 'token', token };
  const [, id, step, mac] = /^relay ([0-9a-f]{24}) (\d{1,8}) ([0-9a-f]{64})$/.exec(text) ?? [];
  if (id && mac) return { hello, kind: 'relay', id, step: Number(step), mac: hex.decode(mac) };
  throw malformed('a link is paid for with work or a token');
}

export class LinkAuthenticator {
  readonly #deps: AuthenticatorDeps;
  readonly #quotes: Quotes;
  /** Until when, by the hello's hash. Oldest first. */
  readonly #used = new Map<string, number>();
  readonly #checks = new TokenBucket(CHECKS);

  constructor(deps: AuthenticatorDeps) {
    this.#deps = deps;
    // Not stored: a restart forgets which work is used, so it has to void the quotes too.
    this.#quotes = new Quotes({ ...deps, secret: new Secret(randomBytes(32)) });
  }

  quote(): string {
    return formatQuote(this.#quotes.at(this.#deps.price));
  }

  /** Resolves to why not, or to undefined if the greeting gets a link. */
  async refusalOf(greeting: Greeting): Promise<string | undefined> {
    if (greeting.kind === 'token') return this.#deps.spend(greeting.token);
    const digest = sha256(greeting.hello);
    const name = digest.toString('base64');
    const now = this.#deps.clock();
    for (const [oldest, until] of this.#used) {
      if (until > now) break;
      this.#used.delete(oldest);
    }
    if (this.#used.has(name)) return 'this hello has been used already';
    const refusal = this.#check(greeting);
    if (refusal !== undefined) return refusal;
    this.#used.set(name, now + REMEMBER_SECONDS);
    if (greeting.kind === 'work') return undefined;
    // A restart voids quotes but not vouchers, and replayed ones would push out the true link.
    const expires = (greeting.step + VOUCHER_STEPS) * STEP_SECONDS;
    const isNew = await this.#deps.admitOnce(digest.subarray(0, MARK_BYTES), expires);
    return isNew ? undefined : 'this hello may have been used before the relay restarted';
  }

  #check(greeting: Exclude<Greeting, { kind: 'token' }>): string | undefined {
    const { hello } = greeting;
    if (greeting.kind === 'relay') {
      const { id, step, mac } = greeting;
      const isVouched = this.#deps.peer(id)?.vouchesFor(hello, step, mac);
      return isVouched ? undefined : "the caller is not in this relay's list, or a clock is wrong";
    }
    if (this.#used.size >= MAX_REMEMBERED || !this.#checks.take()) return BUSY;
    const flaw = this.#quotes.check(greeting.payment, hello, 1);
    if (flaw === undefined) return undefined;
    return flaw.code === 'quote-expired' ? 'the quote has expired' : 'the work does not pay for it';
  }
}
