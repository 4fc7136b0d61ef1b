/** Earns one batch of tokens by work. */

import { compileEquix } from '../equix/module.js';
import { type ProveOptions, prove } from '../equix/prove.js';
import type { Reply } from '../net/transport.js';
import { loadArithmetic } from '../tokens/arithmetic.js';
import { createTokenRequest } from '../tokens/token-request.js';
import type { Purse } from '../wallet/contents.js';
import { HEADERS, ROUTES } from '../wire/names.js';
import { formatPayment, parseQuote, type Quote, taskFor } from '../wire/work.js';
import {
  askGuard,
  type Batch,
  type Gate,
  type ObtainOptions,
  obtain,
  readDirectory,
  readDocument,
  submit,
} from './issuance.js';

/** Everyone chooses from the same few sizes, so a size says little about who is asking. */
const BATCH_SIZES = [32, 16, 4];
/** About a minute on one core, which leaves a slow computer time before the quote expires. */
const MAX_BATCH_EFFORT = 6400;

export interface EarnOptions extends ProveOptions, Pick<ObtainOptions, 'spendsAtOnce'> {
  /** Told the size of the batch before work starts. */
  onBatch?: (tokens: number) => void;
}

/** At least one token and at most `wanted`. */
export function earnBatch(gate: Gate, wanted: number, options: EarnOptions): Promise<Purse> {
  return obtain(gate, options, (reached) => tryToEarn(reached, wanted, options));
}

async function tryToEarn(gate: Gate, wanted: number, options: EarnOptions): Promise<Batch | Reply> {
  const signal = options.signal ?? null;
  // Over Tor each round trip counts, so the solver downloads meanwhile. `prove` reports failures.
  compileEquix().catch(() => {});
  const [issuing, quote, blind] = await Promise.all([
    readDirectory(gate, 'work', signal),
    readDocument(gate, ROUTES.work, signal).then(parseQuote),
    loadArithmetic(),
  ]);

  const { key } = issuing;
  await askGuard(gate, key, signal);

  const count = batchSize(wanted, quote);
  options.onBatch?.(count);
  const order = createTokenRequest(blind, gate.site, key.publicKey, count);
  const proofs = await prove(taskFor(quote, order.body, count), options);
  const payment = { [HEADERS.work]: formatPayment({ ...quote, proofs }) };
  return submit(gate, issuing, order, payment, signal);
}

function batchSize(wanted: number, { price, maxBatch }: Quote): number {
  const limit = Math.min(wanted, maxBatch, MAX_BATCH_EFFORT / price);
  return BATCH_SIZES.find((size) => size <= limit) ?? 1;
}
