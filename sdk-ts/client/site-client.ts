/** Everything that a client does with one site's gate, short of sending the visitor's requests. */

import { untilAborted } from '../common/async.js';
import type { Progress, WorkOptions } from '../equix/prove.js';
import { invalid, malformed, PosternError } from '../errors.js';
import { ask, withRetries } from '../net/retries.js';
import { type PassSlot, type Reply, reasonIn, type Transport } from '../net/transport.js';
import type { Purse } from '../wallet/contents.js';
import type { Storage } from '../wallet/storage.js';
import { Wallet } from '../wallet/wallet.js';
import { equalPublic, toBase64url } from '../wire/bytes.js';
import { offersTokens, parseOffers, siteChallenge } from '../wire/challenge.js';
import { HEADERS, NO_TOKEN, ROUTES, siteOf } from '../wire/names.js';
import { formatAuthorization, RISTRETTO255, SIZES } from '../wire/token.js';
import { MAX_WORK_SECONDS } from '../wire/work.js';
import { leavesTokenUnspent } from './busy.js';
import { type Gate, type KeyGuard, type OpenIssuerRoute, setUpMsOf } from './issuance.js';
import { needIn, PassRoute } from './pass-route.js';
import { stockIntoPass } from './pass-stock.js';
import { type PassWorkOptions, workIntoPass } from './pass-work.js';
import { earnBatch } from './work-tokens.js';

interface ClientOptions extends Pick<Gate, 'transport' | 'guard' | 'issuerRoute' | 'newCircuit'> {
  origin: string | URL;
  storage?: Storage | undefined;
  /** The longest that one batch may take. */
  maxSeconds?: number | undefined;
  clock?: Gate['clock'] | undefined;
}

/** A token whose key was read only once stays no longer than this if it cannot be spent after all. */
const UNCHECKED_TOKEN_SECONDS = 600;

export class SiteClient implements Gate {
  readonly origin: URL;
  readonly site: string;
  readonly transport: Transport;
  readonly wallet: Wallet;
  readonly guard: KeyGuard | undefined;
  readonly issuerRoute: OpenIssuerRoute | undefined;
  readonly newCircuit: Gate['newCircuit'];
  readonly clock: Gate['clock'];
  readonly #maxSeconds: number;

  constructor(options: ClientOptions) {
    const { origin, transport, storage, guard, maxSeconds = MAX_WORK_SECONDS } = options;
    const url = URL.canParse(origin) ? new URL(origin) : undefined;
    const site = url && /^https?:$/.test(url.protocol) ? siteOf(url.host) : undefined;
    if (url === undefined || site === undefined) {
      throw invalid('the origin must be an http or https URL');
    }
    if (!(maxSeconds > 0)) throw invalid('maxSeconds must be positive');
    if (storage && (typeof storage.get !== 'function' || typeof storage.set !== 'function')) {
      throw invalid('the storage must have the methods get and set');
    }
    this.origin = new URL(url.origin);
    this.site = site;
    this.transport = transport;
    this.guard = guard;
    this.issuerRoute = options.issuerRoute;
    this.newCircuit = options.newCircuit;
    const { clock = () => Date.now() / 1000 } = options;
    this.clock = () => Math.floor(clock());
    this.wallet = new Wallet(site, storage ?? new Map(), this.clock);
    this.#maxSeconds = Math.min(maxSeconds, MAX_WORK_SECONDS);
  }

  /** Earns `count` tokens and yields each batch as it arrives, so that a failure loses none. */
  async *earn(count: number, options: WorkOptions = {}): AsyncGenerator<Purse> {
    if (!Number.isSafeInteger(count) || count < 0) {
      throw invalid('the number of tokens must be a whole number');
    }
    for (let earned = 0, batch = 1; earned < count; earned += batch) {
      const onProgress = ({ fraction, secondsLeft }: Progress): void => {
        const [left, leftInBatch] = [count - earned - fraction * batch, (1 - fraction) * batch];
        const known = secondsLeft !== undefined && leftInBatch > 0;
        options.onProgress?.({
          fraction: 1 - left / count,
          secondsLeft: known ? (secondsLeft * left) / leftInBatch : undefined,
        });
      };
      const onBatch = (tokens: number): void => {
        batch = tokens;
      };
      const limits = { signal: options.signal, maxSeconds: this.#maxSeconds };
      yield await earnBatch(this, count - earned, { ...limits, onProgress, onBatch });
    }
  }

  /** Earns `count` tokens into the wallet. */
  async stock(count: number, options?: WorkOptions): Promise<void> {
    for await (const purse of this.earn(count, options)) await this.wallet.add(purse);
  }

  /** The keys that a `WWW-Authenticate` header names, once it has passed the tagging rules. */
  async acceptChallenge(header: string): Promise<string[]> {
    const offers = parseOffers(header, RISTRETTO255);
    const own = siteChallenge(RISTRETTO255, this.site);
    if (offers.length === 0 || offers.some(({ challenge }) => !equalPublic(challenge, own))) {
      const message = `the challenge is not the one that belongs to ${this.site}, so answering it could mark you`;
      throw new PosternError('foreign-challenge', message);
    }
    if (offers.some(({ publicKey }) => publicKey.length !== SIZES[RISTRETTO255].element)) {
      throw malformed('the challenge names no valid key');
    }
    const keys = offers.map(({ publicKey }) => toBase64url(publicKey));
    await this.wallet.witness(keys);
    await this.guard?.beforeSpending(keys);
    return keys;
  }

  /** A token that answers a challenge: from the wallet, or else earned now. */
  async answer(header: string, options: WorkOptions = {}): Promise<string> {
    const keys = await untilAborted(this.acceptChallenge(header), options.signal);
    const stored = await this.wallet.take(keys);
    if (stored !== undefined) return stored;

    const earnOptions = { ...options, maxSeconds: this.#maxSeconds, spendsAtOnce: true };
    const earned = await earnBatch(this, 1, earnOptions);
    // The site may have moved on to a new key since it sent the challenge.
    const named = keys.includes(earned.key) ? keys : await this.#keysNamedNow(options);
    const notAfter = Math.min(earned.notAfter, this.clock() + UNCHECKED_TOKEN_SECONDS);
    const fresh = named.includes(earned.key)
      ? await this.wallet.take([earned.key], { ...earned, notAfter })
      : await this.wallet.take(named);
    if (fresh !== undefined) return fresh;
    const message = 'the site issued a token under a key that its challenge does not name';
    throw new PosternError('no-current-key', message);
  }

  /** Buys a new pass that is enough for `page`, or as much of that as the limits allow. */
  async buyPass(header: string, options: WorkOptions = {}, page = this.origin): Promise<PassSlot> {
    const token = await this.answer(header, options);
    const route = new PassRoute(this.transport, page);
    const payment = { headers: { authorization: formatAuthorization(token) } };
    let attempts = 0;
    const reply = await withRetries(() => {
      attempts += 1;
      return route.pay(payment, options.signal);
    });
    if (attempts > 1 && reply.headers.get(HEADERS.refusal) === 'token-spent') {
      throw new PosternError('network', `the pass from ${this.origin.host} was lost on the way`);
    }
    if (reply.status !== 204) {
      await this.keepIfUnspent(token, reply);
      throw tokenRefused(reply);
    }
    const lacking = needIn(reply) ?? 0;
    if (await this.takesMore(token, lacking + 1)) await this.topUp(route, lacking, options);
    return route.slot;
  }

  /** Whether a pass that needs `need` tokens is to get others beside `token`. A member's gets none. */
  async takesMore(token: string, need: number): Promise<boolean> {
    return need > 1 && !(await this.wallet.isMemberToken(token));
  }

  /** Makes up what a pass lacks, from the wallet and then by work, as far as the limits allow. */
  async topUp(
    route: PassRoute,
    lacking: number,
    options: Omit<PassWorkOptions, 'maxSeconds'>,
  ): Promise<void> {
    try {
      const left = await stockIntoPass(route, this.wallet, lacking, options);
      await workIntoPass(route, left, { ...options, maxSeconds: this.#maxSeconds });
    } catch (error) {
      settleForLess(error);
    }
  }

  /** Puts a token back if the answer to it says that the gate did not spend it. */
  async keepIfUnspent(token: string, { headers }: Pick<Reply, 'headers'>): Promise<void> {
    if (leavesTokenUnspent(headers.get(HEADERS.refusal))) await this.wallet.restore(token);
  }

  /** The gate's challenge, or undefined if we hold a good pass already. */
  async challenge(signal?: AbortSignal): Promise<string | undefined> {
    const url = new URL(ROUTES.pass, this.origin);
    const reply = await ask(this.transport, url, { credentials: 'same-origin', signal });
    if (reply.status === 204) return undefined;
    const header = challengeIn(reply);
    if (header !== undefined) return header;
    throw new PosternError('no-gate', `${url.host} has no Postern gate: it sent no challenge`);
  }

  /** Uses the issuer route, or a site could provoke this request and link it to the issuance. */
  async #keysNamedNow(options: WorkOptions): Promise<string[]> {
    const route = this.issuerRoute?.(options);
    const transport = route?.connect(this.origin) ?? this.transport;
    // Of the headers that relays carry, only this one makes the gate answer with a 401.
    const init = { headers: { [HEADERS.token]: NO_TOKEN }, signal: options.signal };
    const asking = ask(transport, new URL(ROUTES.pass, this.origin), init, setUpMsOf(route));
    const header = challengeIn(await asking.finally(route?.close));
    return header === undefined ? [] : this.acceptChallenge(header);
  }
}

/** The `WWW-Authenticate` header of a gate's refusal; undefined for any other response. */
export function challengeIn(reply: Pick<Reply, 'status' | 'headers'>): string | undefined {
  const header = (reply.status === 401 && reply.headers.get('www-authenticate')) || '';
  return offersTokens(header) ? header : undefined;
}

/** A pass that could not be filled still gets its holder in, at a low priority. */
export function settleForLess(error: unknown): void {
  if (!(error instanceof PosternError) || error.code === 'storage') throw error;
}

export function tokenRefused(reply: Reply): PosternError {
  return new PosternError('token-refused', `the site refused its own token: ${reasonIn(reply)}`);
}
