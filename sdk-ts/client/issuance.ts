/** The steps of issuance that are the same whatever pays for it. */

import { sleep, untilAborted } from '../common/async.js';
import { Backoff } from '../common/backoff.js';
import type { WorkOptions } from '../equix/prove.js';
import { malformed, PosternError } from '../errors.js';
import { exchange, type Reply, type Route, reasonIn, type Transport } from '../net/transport.js';
import type { TokenRequest } from '../tokens/token-request.js';
import type { Purse } from '../wallet/contents.js';
import type { Wallet } from '../wallet/wallet.js';
import { fromUtf8, toBase64url } from '../wire/bytes.js';
import { type ListedKey, maxTokenSeconds, parseDirectory } from '../wire/issuer-directory.js';
import { HEADERS, MEDIA_TYPES, mediaTypeOf, ROUTES } from '../wire/names.js';
import { RISTRETTO255, SIZES } from '../wire/token.js';
import { RETRY, whileBusy } from './busy.js';
import { requireSameKey } from './key-consistency.js';

/** Has a say before a key is used. Either method refuses by throwing. */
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
  /** Where there is no other circuit to be had, `transport` has to do. */
  newCircuit?: (() => Transport) | undefined;
  /** Unix seconds. A gate can probe it with the dates of its keys, so a server gives a masked one. */
  clock(): number;
}

/** A fresh way to the issuer, for one batch. */
export type OpenIssuerRoute = (options: WorkOptions) => Route;

export interface Issuing {
  key: ListedKey;
  issueUrl: URL;
  /** Unix seconds. */
  askedAt: number;
}

export interface Batch {
  issuing: Issuing;
  tokens: string[];
}

export interface ObtainOptions extends WorkOptions {
  /**
   * The token is for a request that waits for it, and is not kept. The site can tie the two together
   * by their timing anyway, so a key of the visitor's own would tell it nothing.
   */
  spendsAtOnce?: boolean;
}

const CLOCK_SLACK_SECONDS = 300;
/** The gate answers the same work three times, so a reply lost with its circuit costs nothing. */
const DELIVERY_ATTEMPTS = 3;

/** `tryOnce` is given the gate as it is to be reached. */
export async function obtain(
  gate: Gate,
  options: ObtainOptions,
  tryOnce: (gate: Gate) => Promise<Batch | Reply>,
): Promise<Purse> {
  const route = gate.issuerRoute?.(options);
  try {
    const reached = route ? { ...gate, transport: route.connect(gate.origin) } : gate;
    const batch = await tryTwice(() => tryOnce(reached));
    if (!options.spendsAtOnce) {
      const connect = (): Transport =>
        route?.connect(gate.origin) ?? gate.newCircuit?.() ?? gate.transport;
      await readAgain(gate, connect, batch.issuing, options.signal ?? null);
    }
    return purseOf(batch, gate.clock());
  } finally {
    route?.close();
  }
}

/** Throws unless another circuit is shown the same key. The tokens are paid for, so it is patient. */
async function readAgain(
  gate: Gate,
  connect: () => Transport,
  { key, askedAt }: Issuing,
  signal: AbortSignal | null,
): Promise<void> {
  const backoff = new Backoff(RETRY);
  for (;;) {
    try {
      const second = await readDirectory({ ...gate, transport: connect() }, key.keyClass, signal);
      return requireSameKey(key, second.key, askedAt - CLOCK_SLACK_SECONDS);
    } catch (error) {
      const isUnanswered =
        error instanceof PosternError && ['network', 'issuance-refused'].includes(error.code);
      if (!isUnanswered || backoff.attempts === RETRY.times) throw error;
      await sleep(backoff.next() * (0.5 + Math.random() / 2), signal);
      signal?.throwIfAborted();
    }
  }
}

function purseOf({ issuing: { key }, tokens }: Batch, now: number): Purse {
  const { keyClass } = key;
  const latest = now + maxTokenSeconds(keyClass);
  const notAfter = Math.min(key.notAfter, latest);
  return { key: toBase64url(key.publicKey), keyClass, notAfter, tokens };
}

/** Throws if the guard refuses the key. */
export async function askGuard(
  { guard }: Gate,
  { publicKey, keyClass }: ListedKey,
  signal: AbortSignal | null,
): Promise<void> {
  if (guard === undefined) return;
  await untilAborted(guard.beforeIssuance({ key: toBase64url(publicKey), keyClass }), signal);
}

/** A key or a quote can lapse on the way. Once is bad luck; twice is the site's doing. */
async function tryTwice(tryOnce: () => Promise<Batch | Reply>): Promise<Batch> {
  let attempt = await tryOnce();
  if (
    'status' in attempt &&
    /^(key|quote)-expired$/.test(attempt.headers.get(HEADERS.refusal) ?? '')
  ) {
    attempt = await tryOnce();
  }
  if (!('status' in attempt)) return attempt;
  throw new PosternError('issuance-refused', `the site issued no tokens: ${reasonIn(attempt)}`);
}

/** Sends an order with the header that pays for it. Resolves to the tokens, or to the refusal. */
export async function submit(
  gate: Gate,
  issuing: Issuing,
  order: TokenRequest,
  payment: Record<string, string>,
  signal: AbortSignal | null,
): Promise<Batch | Reply> {
  const headers = {
    accept: MEDIA_TYPES.batchResponse,
    'content-type': MEDIA_TYPES.batchRequest,
    ...payment,
  };
  const init = { method: 'POST', headers, body: order.body, signal };
  const reply = await whileBusy(() => deliver(gate, issuing.issueUrl, init), signal);
  const mediaType = mediaTypeOf(reply.headers.get('content-type'));
  if (reply.status !== 200 || mediaType !== MEDIA_TYPES.batchResponse) return reply;
  return { issuing, tokens: order.complete(reply.body) };
}

/** The newest started key of the class. */
export async function readDirectory(
  gate: Gate,
  wanted: string,
  signal: AbortSignal | null,
): Promise<Issuing> {
  const askedAt = gate.clock();
  const directory = parseDirectory(await readDocument(gate, ROUTES.directory, signal));
  const keys = directory.keys.filter(({ type }) => type === RISTRETTO255);
  if (keys.some(({ publicKey }) => publicKey.length !== SIZES[RISTRETTO255].element)) {
    throw malformed('the issuer directory lists a key of the wrong size');
  }
  await gate.wallet.witness(keys.map(({ publicKey }) => toBase64url(publicKey)));

  const now = gate.clock();
  const [key] = keys
    .filter(
      ({ keyClass, notBefore }) => keyClass === wanted && notBefore <= now + CLOCK_SLACK_SECONDS,
    )
    .sort((a, b) => b.notBefore - a.notBefore);
  if (key === undefined || key.notAfter <= now) {
    const message = "the site lists no key that is in force: check this computer's clock";
    throw new PosternError('no-current-key', message);
  }

  const base = new URL(ROUTES.directory, gate.origin).href;
  const issueUrl = URL.canParse(directory.requestUri, base) && new URL(directory.requestUri, base);
  if (!issueUrl || issueUrl.origin !== gate.origin.origin) {
    throw malformed('the issuer directory sends requests to another origin');
  }
  return { key, issueUrl, askedAt };
}

export async function readDocument(
  gate: Gate,
  path: string,
  signal: AbortSignal | null,
): Promise<string> {
  const url = new URL(path, gate.origin);
  const reply = await whileBusy(() => exchange(gate.transport, url, { signal }), signal);
  if (reply.status === 200) return fromUtf8(reply.body);
  if (reply.status === 429 || reply.status >= 500) {
    throw new PosternError('issuance-refused', `the site issues no tokens now: ${reasonIn(reply)}`);
  }
  const message = `${gate.origin.host} has no Postern gate: ${path} gave status ${reply.status}`;
  throw new PosternError('no-gate', message);
}

async function deliver(gate: Gate, url: URL, init: RequestInit): Promise<Reply> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await exchange(gate.transport, url, init);
    } catch (error) {
      const lost = error instanceof PosternError && error.code === 'network';
      if (!lost || attempt === DELIVERY_ATTEMPTS) throw error;
    }
  }
}
