/** The headers that the gate adds to a response of the site's. */

import { HEADERS, mediaTypeOf } from '../../../sdk-ts/wire/names.js';
import type { Log } from '../../common/log.js';
import type { Grants } from '../issuer/grants.js';
import type { Policy } from '../policy/policy.js';
import type { Promotions } from '../promotions.js';
import type { Challenges } from './challenges.js';
import { cookiesFor } from './cookies.js';
import type { RawHeaders } from './forwarded-headers.js';
import type { Visit } from './visit.js';

/** `header` reads the site's response headers by lower-case name. No `Postern-*` one is passed on. */
export type AddHeaders = (
  visit: Visit,
  status: number,
  header: (name: string) => string | undefined,
) => RawHeaders;

const MALFORMED_GRANT =
  'the site sent a Postern-Grant that was dropped: it must read COUNT; subject="ID", once, with an ID of 1 to 256 printable ASCII characters and no quote or backslash';

interface AddHeadersDeps {
  policy: Policy;
  challenges: Challenges;
  grants: Grants;
  promotions: Promotions;
  log: Log;
}

export function createAddHeaders(deps: AddHeadersDeps): AddHeaders {
  const { policy, challenges, grants, promotions, log } = deps;
  /** Promotes the visitor, and returns the sealed grant to send in place of the site's. */
  function applyGrant(visit: Visit, header: string): string | undefined {
    const grant = grants.read(header);
    if (grant === undefined) {
      log(MALFORMED_GRANT);
      return undefined;
    }
    if (policy.isEngaged || visit.pass?.queueClass === 'member') {
      promotions.promote(visit, grant.subject.toString('hex'));
    }
    return grant.tokens > 0 ? grants.seal(grant, visit.site) : undefined;
  }

  return (visit, status, header) => {
    const added: RawHeaders = [];
    const given = header(HEADERS.grant);
    const grant = given === undefined ? undefined : applyGrant(visit, given);
    const cookies = cookiesFor(visit);
    for (const cookie of cookies ?? []) added.push('Set-Cookie', cookie);
    // A shared cache would hand the pass to everyone, and any cache would keep a used grant.
    if (grant) added.push('Postern-Grant', grant, 'Cache-Control', 'private, no-store');
    else if (cookies) added.push('Cache-Control', 'private');

    const isPage = mediaTypeOf(header('content-type')) === 'text/html';
    // On the site's own 401, clients would take the challenge for a refusal by the gate.
    const needsToken = visit.needsToken && visit.newPass === undefined;
    const isOffered = needsToken || (isPage && !policy.isEngaged);
    const challenge = isOffered && status !== 401 && challenges.headerFor(visit.site);
    if (challenge) added.push('WWW-Authenticate', challenge);
    if (challenge && needsToken) added.push('Postern-Need', `${policy.tokensForNewPass('/')}`);
    return added;
  };
}
