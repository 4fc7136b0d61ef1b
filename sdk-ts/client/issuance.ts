/** The steps of issuance that are the same whatever pays for it (RFC 9578, section 5). */

import { anySignal, sleep, untilAborted } from '../common/async.js';
import { Backoff } from '../common/backoff.js';
import type { WorkOptions } from '../equix/prove.js';
import { hasCode, malformed, PosternError } from '../errors.js';
import { ask, DEADLINES_MS } from '../net/retries.js';
import { exchange, type Reply, type Route, reasonIn, type Transport } from '../net/transport.js';
import type { TokenRequest } from '../tokens/token-request.js';
import type { Purse } from '../wallet/contents.js';
import type { Wallet } from '../wallet/wallet.js';
import { fromUtf8, toBase64url } from '../wire/bytes.js';
import { type ListedKey, maxTokenSeconds, parseIssuerDirectory } from '../wire/issuer-directory.js';
import { HEADERS, MEDIA_TYPES, mediaTypeOf, ROUTES } from '../wire/names.js';
import { RISTRETTO255, SIZES } from '../wire/token.js';
import { MAX_WORK_SECONDS } from '../wire/work.js';
import { RETRY, whileBusy } from './busy.js';
import { requireSameKey } from './key-consistency.js';

/** Checks a key before it is used. Either method refuses by throwing. */
export interface KeyGuard {
  beforeSpending(keys: string[]): Promise<void>;
  beforeIssuance(key: Pick<Purse, 'key' | 'keyClass'>): Promise<void>;
}

export interface Gate {
  origin: URL;
  site: string;
  transport: Transport;
  wallet: Wallet;
  guard?: KeyGuard | undefined;
  issuerRoute?: OpenIssuerRoute | undefined;
  /** For reading the site's keys again before tokens are kept. Without it, `transport` is used. */
  newCircuit?: (() => Transport) | undefined;
  /** Unix seconds. A gate can probe it with the dates of its keys, so a server gives a masked one. */
  clock(): number;
}

/** Opens a new route to the issuer, for one batch. */
export type OpenIssuerRoute = (options: WorkOptions) => Route;

interface Issuing {
  key: ListedKey;
  issueUrl: URL;
  /** Unix seconds. */
  askedAt: number;
}

interface Batch {
  issuing: Issuing;
  tokens: string[];
}

type Exchange = (url: URL, init: RequestInit) => Promise<Reply>;

export interface ObtainOptions extends WorkOptions {
  /**
   * The token is for a request that waits for it, and is not kept. The site can tie the two together
   * by their timing anyway, so a key of the visitor's own would tell it nothing.
   */
  spendsAtOnce?: boolean;
}

const CLOCK_SLACK_SECONDS = 300;

/** The time that a request gets on top of its deadline. One through relays may first pay the entry by work. */
export function setUpMsOf(route: Route | undefined): number {
  return route ? MAX_WORK_SECONDS * 1000 : 0;
}

/** Runs `order` against the issuer, and checks the key of the tokens that it gets. */
export async function obtain(
  gate: Gate,
  options: ObtainOptions,
  order: (issuer: IssuerClient) => Promise<Batch | Reply>,
): Promise<Purse> {
  // Requests go out side by side. Once one has failed, the other must not go on trying.
  const ended = new AbortController();
  const signal = anySignal(options.signal, ended.signal);
  const route = gate.issuerRoute?.(options);
  try {
    const transport = route?.connect(gate.origin) ?? gate.transport;
    const persist: Exchange = (url, init) => ask(transport, url, init, setUpMsOf(route));
    const issuer = new IssuerClient(gate, persist, signal);
    // An order also waits for downloads, which are shared and so heed no signal.
    const place = (): Promise<Batch | Reply> => untilAborted(order(issuer), signal);
    let outcome = await place();
    // A key or a quote can lapse on the way. Once is bad luck; twice is the site's doing.
    const refusal = 'status' in outcome && outcome.headers.get(HEADERS.refusal);
    if (refusal === 'key-expired' || refusal === 'quote-expired') outcome = await place();
    if ('status' in outcome) {
      throw new PosternError('issuance-refused', `the site issued no tokens: ${reasonIn(outcome)}`);
    }
    if (!options.spendsAtOnce) await confirmKey(gate, route, outcome.issuing, signal);
    const { publicKey, keyClass } = outcome.issuing.key;
    const latest = gate.clock() + maxTokenSeconds(keyClass);
    const notAfter = Math.min(outcome.issuing.key.notAfter, latest);
    return { key: toBase64url(publicKey), keyClass, notAfter, tokens: outcome.tokens };
  } finally {
    ended.abort();
    route?.close();
  }
}

/** Throws unless another circuit is shown the same key. It retries, since the tokens are paid for. */
async function confirmKey(
  gate: Gate,
  route: Route | undefined,
  { key, askedAt }: Issuing,
  signal: AbortSignal | undefined,
): Promise<void> {
  const backoff = new Backoff(RETRY);
  for (;;) {
    try {
      const transport = route?.connect(gate.origin) ?? gate.newCircuit?.() ?? gate.transport;
      const deadlineMs = (DEADLINES_MS[backoff.attempts] ?? DEADLINES_MS[2]) + setUpMsOf(route);
      const once: Exchange = (url, init) => exchange(transport, url, { ...init, deadlineMs });
      const second = await new IssuerClient(gate, once, signal).readKey(key.keyClass);
      return requireSameKey(key, second.key, askedAt - CLOCK_SLACK_SECONDS);
    } catch (error) {
      const isUnanswered = hasCode(error, 'network', 'issuance-refused');
      if (!isUnanswered || backoff.attempts === RETRY.times) throw error;
      await sleep(backoff.next() * (0.5 + Math.random() / 2), signal);
      signal?.throwIfAborted();
    }
  }
}

/** Requests to a gate's issuer, over one transport. */
class IssuerClient {
  readonly #gate: Gate;
  readonly #exchange: Exchange;
  readonly #signal: AbortSignal | undefined;

  constructor(gate: Gate, exchange: Exchange, signal: AbortSignal | undefined) {
    this.#gate = gate;
    this.#exchange = exchange;
    this.#signal = signal;
  }

  async read(path: string): Promise<string> {
    const [url, signal] = [new URL(path, this.#gate.origin), this.#signal];
    const reply = await whileBusy(() => this.#exchange(url, { signal }), signal);
    if (reply.status === 200) return fromUtf8(reply.body);
    if (reply.status === 429 || reply.status >= 500) {
      const message = `the site issues no tokens now: ${reasonIn(reply)}`;
      throw new PosternError('issuance-refused', message);
    }
    const message = `${url.host} has no Postern gate: ${path} gave status ${reply.status}`;
    throw new PosternError('no-gate', message);
  }

  /** The newest started key of the class, from the issuer directory. */
  async readKey(keyClass: string): Promise<Issuing> {
    const gate = this.#gate;
    const askedAt = gate.clock();
    const { requestUri, keys: listed } = parseIssuerDirectory(await this.read(ROUTES.directory));
    const keys = listed.filter(({ type }) => type === RISTRETTO255);
    if (keys.some(({ publicKey }) => publicKey.length !== SIZES[RISTRETTO255].element)) {
      throw malformed('the issuer directory lists a key of the wrong size');
    }
    await gate.wallet.witness(keys.map(({ publicKey }) => toBase64url(publicKey)));

    const now = gate.clock();
    const [key] = keys
      .filter((it) => it.keyClass === keyClass && it.notBefore <= now + CLOCK_SLACK_SECONDS)
      .sort((a, b) => b.notBefore - a.notBefore);
    if (key === undefined || key.notAfter <= now) {
      const message = "the site lists no key that is in force: check this computer's clock";
      throw new PosternError('no-current-key', message);
    }

    const base = new URL(ROUTES.directory, gate.origin).href;
    const issueUrl = URL.canParse(requestUri, base) && new URL(requestUri, base);
    if (!issueUrl || issueUrl.origin !== gate.origin.origin) {
      throw malformed('the issuer directory sends requests to another origin');
    }
    return { key, issueUrl, askedAt };
  }

  /** Throws if the guard refuses the key. */
  async askGuard({ publicKey, keyClass }: ListedKey): Promise<void> {
    const asking = this.#gate.guard?.beforeIssuance({ key: toBase64url(publicKey), keyClass });
    if (asking) await untilAborted(asking, this.#signal);
  }

  /** `payment` is the header that pays for the request. Resolves to the tokens, or to the refusal. */
  async submit(
    issuing: Issuing,
    request: TokenRequest,
    payment: Record<string, string>,
  ): Promise<Batch | Reply> {
    const { batchRequest, batchResponse } = MEDIA_TYPES;
    const headers = { accept: batchResponse, 'content-type': batchRequest, ...payment };
    const init = { method: 'POST', headers, body: request.body, signal: this.#signal };
    const reply = await whileBusy(() => this.#exchange(issuing.issueUrl, init), this.#signal);
    const mediaType = mediaTypeOf(reply.headers.get('content-type'));
    if (reply.status !== 200 || mediaType !== batchResponse) return reply;
    return { issuing, tokens: request.complete(reply.body) };
  }
}
