/** Reads a gate's part in a response. */

import { leavesTokenUnspent } from '../../sdk-ts/client/busy.js';
import { parseNeed } from '../../sdk-ts/client/pass-route.js';
import { offersTokens } from '../../sdk-ts/wire/challenge.js';
import { passIn } from '../../sdk-ts/wire/cookies.js';
import { HEADERS } from '../../sdk-ts/wire/names.js';
import { valuesOf } from '../own-requests.js';

export type Header = browser.webRequest._HttpHeaders;

export interface GateResponse {
  /** The `WWW-Authenticate` header, if it offers tokens. */
  challenge: string | undefined;
  refused: boolean;
  /** The site is down, slow or full. The gate offers tokens with that in a siege too. */
  isTrouble: boolean;
  /** It was let through, but at a low priority for want of tokens. */
  hasQueued: boolean;
  /** How many tokens a new pass needs. */
  need: number;
  /** The pass came to its natural end. */
  passRanOut: boolean;
  /** If the request carried a token, it is still good. */
  leftTokenUnspent: boolean;
  grant: string | undefined;
  setsPass: boolean;
}

/** Several times the longest header that passes the tagging rules. */
const MAX_CHALLENGE_LENGTH = 8192;

export function readResponse(status: number, headers: Header[] = []): GateResponse {
  const all = (name: string): string[] => valuesOf(headers, name);
  const header = all('www-authenticate').join(', ').slice(0, MAX_CHALLENGE_LENGTH);
  const challenge = offersTokens(header) ? header : undefined;
  const need = parseNeed(all(HEADERS.need)[0]);
  return {
    challenge,
    refused: status === 401 && challenge !== undefined,
    isTrouble: (status === 429 || status >= 500) && all(HEADERS.refusal).length > 0,
    hasQueued: status !== 401 && challenge !== undefined && (need ?? 0) > 0,
    need: need ?? 1,
    passRanOut: all(HEADERS.refusal).some(
      (code) => code === 'pass-used-up' || code === 'pass-expired',
    ),
    leftTokenUnspent: all(HEADERS.refusal).some(leavesTokenUnspent),
    grant: all(HEADERS.grant)[0],
    setsPass: passIn(all('set-cookie')) !== undefined,
  };
}
