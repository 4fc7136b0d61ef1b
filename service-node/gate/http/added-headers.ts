/** The headers that the gate adds to a response of the site's. */

import { mediaTypeOf } from '../../../sdk-ts/wire/names.js';
import type { ReadHeader } from '../members/exchange.js';
import type { Members } from '../members/members.js';
import type { Policy } from '../policy/policy.js';
import type { Challenges } from './challenges.js';
import { cookiesFor } from './cookies.js';
import type { RawHeaders } from './forwarded-headers.js';
import type { Visit } from './visit.js';

/** None of the site's `Postern-*` headers is passed on. */
export type AddHeaders = (visit: Visit, status: number, header: ReadHeader) => RawHeaders;

interface AddHeadersDeps {
  policy: Policy;
  challenges: Challenges;
  members: Members;
}

export function createAddHeaders({ policy, challenges, members }: AddHeadersDeps): AddHeaders {
  return (visit, status, header) => {
    const added: RawHeaders = [];
    const grant = members.follow(visit, status, header);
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
