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
import type { Grants } from './grants.js';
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

interface IssueParts {
  keyring: Keyring;
  cashier: Cashier;
  grants: Grants;
  ration: Ration;
}

/** In the ration's queue, work ranks by its price. */
const MEMBER_PRIORITY = Number.POSITIVE_INFINITY;

export async function issue(
  { keyring, cashier, grants, ration }: IssueParts,
  { framing, body, work, grant, site }: Issuance,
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

  const keys = keyring.live();
  if (keys.length === 0) return new Refusal('store-failed');
  // The payment selects the class. The request's key id can only agree or be refused.
  const keyClass = grant === undefined ? 'work' : 'member';
  const key = keys.find((it) => it.keyClass === keyClass && it.type === type && it.issues);
  if (key === undefined) {
    const which = grant === undefined ? 'switched off' : 'not for members';
    return new Refusal('batch-malformed', `token type ${type} is ${which}`);
  }
  if (truncateKeyId(key.id) !== truncatedKeyId) return new Refusal('key-expired');

  const priority =
    grant === undefined
      ? await cashier.charge(work, body, tokens)
      : ((await grants.charge({ header: grant, site, key, body, tokens })) ?? MEMBER_PRIORITY);
  if (priority instanceof Refusal) return priority;

  try {
    const answer = await ration.spendOn(
      () => key.secretKey.evaluate(elements, randomBytes(32)),
      priority,
    );
    if (answer === 'turned-away') return new Refusal('gate-busy');
    return encodeResponse(type, answer, framing);
  } catch (error) {
    return new Refusal('batch-malformed', messageOf(error));
  }
}
