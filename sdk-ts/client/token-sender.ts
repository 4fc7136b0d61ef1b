/** How a visitor's request meets the gate, with a token and without. */

import type { Outgoing } from '../net/redirects.js';
import { send } from '../net/transport.js';
import { HEADERS, NO_TOKEN } from '../wire/names.js';
import { tokenHeader } from '../wire/token.js';
import { challengeIn, type SiteClient } from './site-client.js';

export interface TokenSender {
  withoutToken(request: Outgoing): Promise<Response>;
  /** `isRepeat` if an earlier token did not get this request in. */
  withToken(request: Outgoing, token: string, isRepeat: boolean): Promise<Response>;
  /** The gate's challenge, if a token would help. */
  challengeIn(response: Response): string | undefined;
  /** Readies a refused request for a token. Resolves to false if there is a good pass already. */
  needsToken(request: Outgoing, refusal: Response): Promise<boolean>;
}

/** For a transport that keeps the pass itself, and leaves each redirect to us. */
export function directSender(client: SiteClient): TokenSender {
  const sendWith = ({ url, init }: Outgoing, header: [string, string]): Promise<Response> => {
    const headers = new Headers(init.headers);
    headers.set(...header);
    return send(client.transport, url, { ...init, headers });
  };
  return {
    withoutToken: (request) => sendWith(request, [HEADERS.token, NO_TOKEN]),
    async withToken(request, token) {
      const header = tokenHeader(token, request.init.headers.has('authorization'));
      const response = await sendWith(request, header);
      await client.keepIfUnspent(token, response);
      return response;
    },
    challengeIn,
    needsToken: async () => true,
  };
}
