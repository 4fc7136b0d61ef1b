/** Answers a token request (RFC 9578, section 5, or a batch of those). Cheap checks come first. */

import { randomBytes } from 'node:crypto';
import { messageOf } from '../../../sdk-ts/errors.js';
import { encodeResponse, type Framing, parseRequest } from '../../../sdk-ts/wire/issuance.js';
import { SIZES, truncateKeyId } from '../../../sdk-ts/wire/token.js';
import { MAX_BATCH } from '../../../sdk-ts/wire/work.js';
import type { RateLimiter } from '../policy/rate-limiter.js';
import { parseOrRefuse, Refusal } from '../refusal.js';
import type { Grants } from './grants.js';
import type { Keyring } from './keyring.js';
import type { SiteNames } from './site-names.js';
import type { WorkVerifier } from './work-verifier.js';

export interface Issuance {
  framing: Framing;
  body: Uint8Array;
  /** The `Postern-Work` header. */
  work: string | undefined;
  /** The `Postern-Grant` header. */
  grant: string | undefined;
  site: string;
  /** The circuit, so that one cannot fill the rate limiter's queue. */
  flow?: object;
}

export const BATCH_TOO_LARGE = new Refusal('batch-too-large', `the limit is ${MAX_BATCH} tokens`);

interface TokenRequestDeps {
  keyring: Keyring;
  workVerifier: WorkVerifier;
  grants: Grants;
  names: SiteNames;
  limiter: RateLimiter;
}

/** In the rate limiter's queue, work ranks by its price. */
const MEMBER_PRIORITY = Number.POSITIVE_INFINITY;

export async function issue(
  { keyring, workVerifier, grants, names, limiter }: TokenRequestDeps,
  { framing, body, work, grant, site, flow }: Issuance,
): Promise<Uint8Array | Refusal> {
  const request = parseOrRefuse('batch-malformed', () => parseRequest(body, framing));
  if (request instanceof Refusal) return request;
  const { type, truncatedKeyId, elements } = request;
  const tokens = elements.length / SIZES[type].element;
  if (tokens > MAX_BATCH) return BATCH_TOO_LARGE;

  const keys = keyring.live(site);
  if (keys.length === 0) return keyring.absence;
  // The payment selects the class. The request's key id can only agree or be refused.
  const keyClass = grant === undefined ? 'work' : 'member';
  const key = keys.find((it) => it.keyClass === keyClass && it.type === type && it.issues);
  if (key === undefined) {
    if (keyring.typesOf(keyClass).includes(type)) return new Refusal('key-expired');
    const which = grant === undefined ? 'switched off' : 'not for members';
    return new Refusal('batch-malformed', `token type ${type} is ${which}`);
  }
  if (truncateKeyId(key.id) !== truncatedKeyId) return new Refusal('key-expired');

  const blindEvaluate = (): Uint8Array => key.secretKey.evaluate(elements, randomBytes(32));
  const evaluate = async (priority: number): Promise<Uint8Array | Refusal> => {
    try {
      const answer = await limiter.spendOn(blindEvaluate, priority, flow);
      if (answer === 'turned-away') return new Refusal('gate-busy');
      names.noteUse(site);
      return encodeResponse(type, answer, framing);
    } catch (error) {
      return new Refusal('batch-malformed', messageOf(error));
    }
  };
  if (grant !== undefined) {
    const claim = { header: grant, site, key, body, tokens };
    return grants.charge(claim, () => evaluate(MEMBER_PRIORITY));
  }
  const price = await workVerifier.charge({ site, header: work, body, flow }, tokens);
  return price instanceof Refusal ? price : evaluate(price);
}
