/** Answers an issuance request. The checks run cheapest first. */

import { randomBytes } from 'node:crypto';
import { messageOf } from '../../sdk-ts/errors.js';
import {
  encodeResponse,
  type Framing,
  type IssuanceRequest,
  parseRequest,
} from '../../sdk-ts/wire/issuance.js';
import { SIZES, truncateKeyId } from '../../sdk-ts/wire/token.js';
import { MAX_BATCH } from '../../sdk-ts/wire/work.js';
import type { Ration } from '../policy/ration.js';
import { Refusal } from '../refusal.js';
import type { Cashier } from './cashier.js';
import type { Keyring } from './keyring.js';

export interface Issuance {
  framing: Framing;
  body: Uint8Array;
  /** The `Postern-Work` header. */
  work: string | undefined;
  /** The `Postern-Grant` header. */
  grant: string | undefined;
  site: string;
}

export const BATCH_TOO_LARGE = new Refusal('batch-too-large', `the limit is ${MAX_BATCH} tokens`);

export async function issue(
  { keyring, cashier, ration }: { keyring: Keyring; cashier: Cashier; ration: Ration },
  { framing, body, work }: Issuance,
): Promise<Uint8Array | Refusal> {
  let request: IssuanceRequest;
  try {
    request = parseRequest(body, framing);
  } catch (error) {
    return new Refusal('batch-malformed', messageOf(error));
  }
  const { type, truncatedKeyId, elements } = request;
  const tokens = elements.length / SIZES[type].element;
  if (tokens > MAX_BATCH) return BATCH_TOO_LARGE;

  const key = keyring.live().find((candidate) => candidate.type === type && candidate.issues);
  if (key === undefined)
    return new Refusal('batch-malformed', `token type ${type} is switched off`);
  if (truncateKeyId(key.id) !== truncatedKeyId) return new Refusal('key-expired');

  const paid = await cashier.charge(work, body, tokens);
  if (paid instanceof Refusal) return paid;

  try {
    const answer = await ration.spendOn(
      () => key.secretKey.evaluate(elements, randomBytes(32)),
      paid,
    );
    if (answer === 'turned-away') return new Refusal('gate-busy');
    return encodeResponse(type, answer, framing);
  } catch (error) {
    return new Refusal('batch-malformed', messageOf(error));
  }
}
