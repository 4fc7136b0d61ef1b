/** Paying for tokens with work: the quote, what it comes to, and the header that carries it. */

import { sha256 } from '@noble/hashes/sha2.js';
import * as v from 'valibot';
import { malformed } from '../errors.js';
import { type Bytes, concat, fromBase64url, toBase64url, utf8 } from './bytes.js';
import { parseJson, unixTime, wholeNumber } from './json.js';

export const PROOF_BYTES = 32;
export const MAX_BATCH = 64;
/** Keeps the effort of the largest batch within 32 bits. */
export const MAX_PRICE = 1_000_000_000;

export const QUOTE_SECONDS = 300;

/** Longer work could not be delivered before its quote expires. */
export const MAX_WORK_SECONDS = QUOTE_SECONDS - 20;
const MAX_PROOFS = 16;
const SEED_BYTES = 32;
const LABEL = 'Postern work v1\0';

export interface QuotedPrice {
  /** The effort that one token costs. */
  price: number;
  /** Unix seconds, by the gate's clock. */
  expires: number;
}

export interface Quote extends QuotedPrice {
  seed: Uint8Array;
  maxBatch: number;
}

export interface Payment extends QuotedPrice {
  /** Each a nonce and a solution. */
  proofs: readonly Uint8Array[];
}

/** Distinct proofs over one prefix. */
export interface Task {
  prefix: Uint8Array;
  proofs: number;
  effort: number;
}

const quoteSchema = v.object({
  seed: v.string(),
  price: wholeNumber(0, MAX_PRICE),
  expires: unixTime,
  'max-batch': v.pipe(v.number(), v.integer(), v.minValue(1)),
});

export function formatQuote({ seed, price, expires, maxBatch }: Quote): string {
  return JSON.stringify({ seed: toBase64url(seed), price, expires, 'max-batch': maxBatch });
}

export function parseQuote(text: string): Quote {
  const { price, expires, ...json } = parseJson(quoteSchema, text, 'the quote');
  const seed = fromBase64url(json.seed, "the quote's seed");
  if (seed.length !== SEED_BYTES) throw malformed(`the quote's seed is not ${SEED_BYTES} bytes`);
  return { seed, price, expires, maxBatch: json['max-batch'] };
}

/**
 * The work owed for an issuance request. Many small proofs make the wait predictable, and hashing
 * the request into each makes them worthless to anyone who copies them.
 */
export function taskFor(
  quote: Pick<Quote, 'seed' | 'price'>,
  requestBody: Uint8Array,
  tokens: number,
): Task {
  const total = quote.price * tokens;
  const proofs = Math.min(MAX_PROOFS, total);
  const prefix: Bytes = concat([utf8(LABEL), sha256(requestBody), quote.seed]);
  return { prefix, proofs, effort: proofs === 0 ? 0 : Math.ceil(total / proofs) };
}

export function formatPayment({ price, expires, proofs }: Payment): string {
  return `price=${price}, expires=${expires}, proofs="${toBase64url(concat(proofs))}"`;
}
