/** What a person can do about a request that the site never got. */

import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';
import { Refusal } from '../refusal.js';
import { audienceOf, knowsTokens, type Visit } from './visit.js';

const GET_A_PASS =
  'Nothing was saved or sent. Keep this tab open, open the site in a new tab until it lets you in, then try again here.';
const TRY_AGAIN = 'Nothing was saved or sent. Keep this tab open, and try again in a moment.';
const GET_A_KEY = 'Try again later, or ask whoever runs the site for an access key.';
const BAD_KEY = new Refusal('access-invalid').text;

/** Undefined for a client that knows what to do. */
export function adviceFor(visit: Visit, { code, status }: Refusal): string | undefined {
  const { request } = visit;
  const isBusy = code === 'site-busy' || code === 'pass-busy';
  if (!isBusy && status !== 401) return undefined;
  if (knowsTokens(request) || request.url?.startsWith(GATE_PREFIX)) return undefined;
  if (audienceOf(request) === 'script' || 'origin' in request.headers)
    return isBusy ? TRY_AGAIN : GET_A_PASS;
  if (visit.hasBadKey) return BAD_KEY;
  return visit.pass === undefined ? GET_A_KEY : undefined;
}
