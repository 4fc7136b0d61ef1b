/** A token must not travel with the last pass, or the site could chain one pass to the next for ever. */

import { HEADERS, NO_TOKEN, PASS_COOKIE } from '../wire/names.js';
import { isTokenAuthorization } from '../wire/token.js';

const GATE_PAIR = new RegExp(`^${PASS_COOKIE}(-waiting|-ticket)?\\s*=`);

export function carriesToken(headers: Headers): boolean {
  return (
    (headers.get(HEADERS.token) ?? NO_TOKEN) !== NO_TOKEN ||
    isTokenAuthorization(headers.get('authorization') ?? '')
  );
}

/** A `Cookie` header with the site's own cookies alone. Empty if it has none. */
export function withoutGateCookies(cookies: string): string {
  const pairs = cookies.split(';').map((pair) => pair.trim());
  return pairs.filter((pair) => pair !== '' && !GATE_PAIR.test(pair)).join('; ');
}
