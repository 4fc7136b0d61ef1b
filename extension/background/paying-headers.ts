/** Puts a token, and the pass that was prepaid for it, into a tab's request. */

import { type DeliveredPass, withoutGateCookies } from '../../sdk-ts/wire/cookies.js';
import { HEADERS } from '../../sdk-ts/wire/names.js';
import { isTokenAuthorization, tokenHeader } from '../../sdk-ts/wire/token.js';
import { valuesOf } from '../own-requests.js';
import type { Header } from './gate-response.js';

/** The old pass stays behind. `value` is that of the token's header. */
export function withToken(
  headers: Header[],
  token: string,
  pass: DeliveredPass | undefined,
): { requestHeaders: Header[]; value: string } {
  const cookies = [...valuesOf(headers, 'cookie').map(withoutGateCookies), pass?.pair];
  const cookie = cookies.filter(Boolean).join('; ');
  const others = headers.filter(
    (header) => !isTokenHeader(header) && !/^cookie$/i.test(header.name),
  );
  if (cookie !== '') others.push({ name: 'Cookie', value: cookie });
  const [name, value] = tokenHeader(token, valuesOf(others, 'authorization').length > 0);
  return { requestHeaders: [...others, { name, value }], value };
}

function isTokenHeader({ name, value = '' }: Header): boolean {
  const lower = name.toLowerCase();
  return lower === HEADERS.token || (lower === 'authorization' && isTokenAuthorization(value));
}
