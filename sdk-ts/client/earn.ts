/** Earns one batch of tokens by work. */

import { compileEquix } from '../equix/module.js';
import { type ProveOptions, prove } from '../equix/prove.js';
import { PosternError } from '../errors.js';
import { loadArithmetic } from '../tokens/arithmetic.js';
import { placeOrder } from '../tokens/order.js';
import type { Purse } from '../wallet/contents.js';
import type { Wallet } from '../wallet/wallet.js';
import { malformed, toBase64url } from '../wire/bytes.js';
import { type ListedKey, parseDirectory } from '../wire/issuer-directory.js';
import { HEADERS, MEDIA_TYPES, mediaTypeOf, ROUTES } from '../wire/names.js';
import { RISTRETTO255, SIZES } from '../wire/token.js';
import { formatPayment, parseQuote, type Quote, taskFor } from '../wire/work.js';
import { exchange, type Reply, reasonIn, type Transport } from './transport.js';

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
}

/** Everyone chooses from the same few sizes, so a size says little about who is asking. */
const BATCH_SIZES = [32, 16, 4];
/** About a minute on one core, which leaves a slow computer time before the quote expires. */
const MAX_BATCH_EFFORT = 6400;
const CLOCK_SLACK_SECONDS = 300;
/** The gate answers the same work three times, so a reply lost with its circuit costs nothing. */
const DELIVERY_ATTEMPTS = 3;

export interface EarnOptions extends ProveOptions {
  /** Told the size of the batch before work starts. */
  onBatch?: (tokens: number) => void;
}

/** At least one token and at most `wanted`. */
export async function earnBatch(gate: Gate, wanted: number, options: EarnOptions): Promise<Purse> {
  // A key or a quote can lapse while we work. Once is bad luck; twice is the site's doing.
  let attempt = await tryToEarn(gate, wanted, options);
  if (
    'status' in attempt &&
    /^(key|quote)-expired$/.test(attempt.headers.get(HEADERS.refusal) ?? '')
  ) {
    attempt = await tryToEarn(gate, wanted, options);
  }
  if (!('status' in attempt)) return attempt;
  throw new PosternError('issuance-refused', `the site issued no tokens: ${reasonIn(attempt)}`);
}

async function tryToEarn(gate: Gate, wanted: number, options: EarnOptions): Promise<Purse | Reply> {
  const signal = options.signal ?? null;
  // Over Tor each round trip counts, so the solver downloads meanwhile. `prove` reports failures.
  compileEquix().catch(() => {});
  const [{ key, issueUrl }, quote, blind] = await Promise.all([
    readDirectory(gate, signal),
    readDocument(gate, ROUTES.work, signal).then(parseQuote),
    loadArithmetic(),
  ]);

  await gate.guard?.beforeIssuance({ key: toBase64url(key.publicKey), keyClass: key.keyClass });

  const count = batchSize(wanted, quote);
  options.onBatch?.(count);
  const order = placeOrder(blind, gate.site, key.publicKey, count);
  const proofs = await prove(taskFor(quote, order.body, count), options);

  const reply = await deliver(gate, issueUrl, {
    method: 'POST',
    headers: {
      accept: MEDIA_TYPES.batchResponse,
      'content-type': MEDIA_TYPES.batchRequest,
      [HEADERS.work]: formatPayment({ ...quote, proofs }),
    },
    body: order.body,
    signal,
  });
  const mediaType = mediaTypeOf(reply.headers.get('content-type'));
  if (reply.status !== 200 || mediaType !== MEDIA_TYPES.batchResponse) return reply;
  const { keyClass, notAfter } = key;
  return {
    key: toBase64url(key.publicKey),
    keyClass,
    notAfter,
    tokens: order.complete(reply.body),
  };
}

function batchSize(wanted: number, { price, maxBatch }: Quote): number {
  const limit = Math.min(wanted, maxBatch, MAX_BATCH_EFFORT / price);
  return BATCH_SIZES.find((size) => size <= limit) ?? 1;
}

async function readDirectory(
  gate: Gate,
  signal: AbortSignal | null,
): Promise<{ key: ListedKey; issueUrl: URL }> {
  const directory = parseDirectory(await readDocument(gate, ROUTES.directory, signal));
  const keys = directory.keys.filter(({ type }) => type === RISTRETTO255);
  if (keys.some(({ publicKey }) => publicKey.length !== SIZES[RISTRETTO255].element)) {
    throw malformed('the issuer directory lists a key of the wrong size');
  }
  await gate.wallet.witness(keys.map(({ publicKey }) => toBase64url(publicKey)));

  const now = Date.now() / 1000;
  const [key] = keys
    .filter(
      ({ keyClass, notBefore }) => keyClass === 'work' && notBefore <= now + CLOCK_SLACK_SECONDS,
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
  return { key, issueUrl };
}

async function readDocument(gate: Gate, path: string, signal: AbortSignal | null): Promise<string> {
  const reply = await exchange(gate.transport, new URL(path, gate.origin), { signal });
  if (reply.status === 200) return new TextDecoder().decode(reply.body);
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
