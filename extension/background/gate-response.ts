/** Reads a gate's part in a response. */

import { leavesTokenUnspent } from '../../sdk-ts/client/busy.js';
import { offersTokens } from '../../sdk-ts/wire/challenge.js';
import { passIn } from '../../sdk-ts/wire/cookies.js';
import { HEADERS } from '../../sdk-ts/wire/names.js';

export type Header = browser.webRequest._HttpHeaders;

export interface GateResponse {
  /** The `WWW-Authenticate` header, if it offers tokens. */
  challenge: string | undefined;
  refused: boolean;
  /** The pass came to its natural end. */
  passRanOut: boolean;
  /** If the request carried a token, it is still good. */
  leftTokenUnspent: boolean;
  grant: string | undefined;
  /** The life of the pass that it delivers, if any. */
  passSeconds: number | undefined;
}

/** Several times the longest header that passes the tagging rules. */
const MAX_CHALLENGE_LENGTH = 8192;

export function readResponse(status: number, headers: Header[] = []): GateResponse {
  // Firefox joins repeated headers with line breaks.
  const all = (wanted: string): string[] =>
    headers.flatMap(({ name, value = '' }) =>
      name.toLowerCase() === wanted ? value.split('\n') : [],
    );
  const header = all('www-authenticate').join(', ').slice(0, MAX_CHALLENGE_LENGTH);
  const challenge = offersTokens(header) ? header : undefined;
  return {
    challenge,
    refused: status === 401 && challenge !== undefined,
    passRanOut: all(HEADERS.refusal).some(
      (code) => code === 'pass-used-up' || code === 'pass-expired',
    ),
    leftTokenUnspent: all(HEADERS.refusal).some(leavesTokenUnspent),
    grant: all(HEADERS.grant)[0],
    passSeconds: passIn(all('set-cookie'))?.seconds,
  };
}
