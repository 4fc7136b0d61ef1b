/** The headers that the gate adds to a response of the site's. */

import { mediaTypeOf } from '../../sdk-ts/wire/names.js';
import type { Parts } from './core.js';
import type { RawHeaders } from './forwarded-headers.js';
import type { Visit } from './visit.js';

/** `header` reads the site's own, by its lower-case name. No `Postern-*` one of those is passed on. */
export type AddHeaders = (
  visit: Visit,
  status: number,
  header: (name: string) => string | undefined,
) => RawHeaders;

export function createAdditions({ policy, challenges }: Parts): AddHeaders {
  return ({ newPass, site }, status, header) => {
    const added: RawHeaders = [];
    // A shared cache would hand the pass to everyone.
    if (newPass !== undefined) added.push('Set-Cookie', newPass, 'Cache-Control', 'private');
    // On the site's own 401, clients would take the challenge for a refusal by the gate.
    if (
      !policy.isEngaged &&
      status !== 401 &&
      mediaTypeOf(header('content-type')) === 'text/html'
    ) {
      added.push('WWW-Authenticate', challenges.headerFor(site));
    }
    return added;
  };
}
