/** Every way in which the gate says no. The code travels in `Postern-Refusal`. */

import { messageOf } from '../../sdk-ts/errors.js';

const REFUSALS = {
  'bad-request': [400, 'The request cannot be forwarded'],
  'not-found': [404, 'The gate has no such route'],
  'wrong-method': [405, 'This route does not take that method'],

  'token-needed': [401, 'This site is under heavy load and asks for a token'],
  'token-malformed': [401, 'The token cannot be read'],
  'token-other-site': [401, 'The token was made for another site'],
  'token-expired': [401, "The token's key has expired or is not this site's"],
  'token-forged': [401, 'The token is not genuine'],
  'token-spent': [401, 'The token has been spent already'],
  'pass-invalid': [401, 'The pass is not one that this site gave out'],
  'pass-expired': [401, 'The pass has expired'],
  'pass-used-up': [401, 'The pass is used up'],
  'access-invalid': [403, 'The access key is unknown here, or has been revoked'],
  'pass-busy': [429, 'Too many requests are waiting on this pass'],

  'media-type': [415, 'The media type is not that of an issuance request'],
  'batch-malformed': [422, 'The issuance request is not valid'],
  'batch-too-large': [422, 'The batch is too large'],
  'key-expired': [422, 'That key does not issue tokens: read the issuer directory again'],
  'work-needed': [403, 'Tokens cost work: send Postern-Work'],
  'work-malformed': [400, 'Postern-Work cannot be read'],
  'quote-expired': [403, 'The quote has expired'],
  'work-invalid': [403, 'The work does not pay for this batch at a price that the gate quoted'],
  'work-used': [409, 'This work has been answered three times already'],
  'grant-invalid': [403, 'The grant is not one that this site gave out'],
  'grant-expired': [403, 'The grant has expired'],
  'grant-used': [409, 'The grant has been used already'],
  'member-limit': [403, 'This member has had as many tokens as one key allows'],

  'gate-busy': [503, 'The gate has more to do than it can, and has used up nothing of yours'],
  'site-busy': [503, 'The site has more requests than it can serve'],
  'gate-full': [503, 'The gate has no room at the moment'],
  'store-failed': [503, 'The gate cannot keep its records at the moment'],
  'site-down': [502, 'The site behind the gate does not answer'],
  'site-slow': [504, 'The site behind the gate took too long'],
  'gate-failed': [500, 'The gate failed'],
} as const;

export type RefusalCode = keyof typeof REFUSALS;

const STALE = new Set<RefusalCode>(['token-spent', 'work-used', 'grant-used', 'member-limit']);

/** Returned, not thrown: under siege it is the usual outcome, and a stack trace is costly. */
export class Refusal {
  readonly code: RefusalCode;
  readonly status: number;
  readonly text: string;
  /** The site may have got the request, and acted on it. */
  mayHaveArrived: boolean;

  /** `detail` goes to the visitor, so it holds nothing about this host. */
  constructor(code: RefusalCode, detail?: string) {
    const [status, summary] = REFUSALS[code];
    this.code = code;
    this.status = status;
    this.mayHaveArrived = code === 'site-down' || code === 'site-slow' || code === 'gate-failed';
    this.text = detail === undefined ? `${summary}.` : `${summary}: ${detail}.`;
  }

  /** Costly to find out, and rare from an honest client. */
  get isStale(): boolean {
    return STALE.has(this.code);
  }

  /** No honest client sends this, and finding it out was costly. */
  get isForgery(): boolean {
    return this.code === 'token-forged' || this.code === 'work-invalid';
  }
}

export function badRequest(detail: string): Refusal {
  return new Refusal('bad-request', detail);
}

/** What `parse` returns, or else a refusal with the message of what it throws. */
export function parseOrRefuse<Value>(code: RefusalCode, parse: () => Value): Value | Refusal {
  try {
    return parse();
  } catch (error) {
    return new Refusal(code, messageOf(error));
  }
}
