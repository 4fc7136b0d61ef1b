/** Earns one batch of tokens by work. */

import { compileEquix } from '../equix/module.js';
import { type ProveOptions, prove } from '../equix/prove.js';
import { loadArithmetic } from '../tokens/arithmetic.js';
import { createTokenRequest } from '../tokens/token-request.js';
import type { Purse } from '../wallet/contents.js';
import { HEADERS, ROUTES } from '../wire/names.js';
import { formatPayment, parseQuote, type Quote, taskFor } from '../wire/work.js';
import { type Gate, type ObtainOptions, obtain } from './issuance.js';

/** Everyone chooses from the same few sizes, so a size says little about who is asking. */
const BATCH_SIZES = [32, 16, 4];
/** About a minute on one core, which leaves a slow computer time before the quote expires. */
const MAX_BATCH_EFFORT = 6400;

interface EarnOptions extends ProveOptions, ObtainOptions {
  /** Told the size of the batch before work starts. */
  onBatch?: (tokens: number) => void;
}

/** At least one token and at most `wanted`. */
export function earnBatch(gate: Gate, wanted: number, options: EarnOptions): Promise<Purse> {
  return obtain(gate, options, async (issuer) => {
    // Over Tor each round trip counts, so the solver downloads meanwhile. `prove` reports failures.
    compileEquix().catch(() => {});
    const [issuing, quote, blind] = await Promise.all([
      issuer.readKey('work'),
      issuer.read(ROUTES.work).then(parseQuote),
      loadArithmetic(),
    ]);
    await issuer.askGuard(issuing.key);

    const count = batchSize(wanted, quote);
    options.onBatch?.(count);
    const request = createTokenRequest(blind, gate.site, issuing.key.publicKey, count);
    const proofs = await prove(taskFor(quote, request.body, count), options);
    const payment = { [HEADERS.work]: formatPayment({ ...quote, proofs }) };
    return issuer.submit(issuing, request, payment);
  });
}

function batchSize(wanted: number, { price, maxBatch }: Quote): number {
  const limit = Math.min(wanted, maxBatch, MAX_BATCH_EFFORT / price);
  return BATCH_SIZES.find((size) => size <= limit) ?? 1;
}
