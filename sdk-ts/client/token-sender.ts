/** How a visitor's request meets the gate, with a token and without. */

import type { Outgoing } from '../net/redirects.js';
import { discard, send } from '../net/transport.js';
import { offersTokens } from '../wire/challenge.js';
import { HEADERS, NO_TOKEN, ROUTES } from '../wire/names.js';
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

/**
 * Sends tokens from a page, where the browser follows redirects and keeps the pass out of our reach.
 * It takes `Authorization` off a redirect to another origin, but no other header. So `Postern-Token`
 * goes only on requests that cannot leave the origin.
 */
export class PageSender implements TokenSender {
  readonly #client: SiteClient;

  constructor(client: SiteClient) {
    this.#client = client;
  }

  withoutToken(request: Outgoing): Promise<Response> {
    return this.#send(request);
  }

  async withToken(request: Outgoing, token: string, isRepeat: boolean): Promise<Response> {
    const { headers, credentials } = request.init;
    const isTaken = headers.has('authorization');
    // A repeat may mean that cookies are blocked, and a pass of no use.
    const buysPassFirst = isTaken && credentials !== 'omit' && !isRepeat;
    const response = buysPassFirst
      ? await this.#askPassRoute(request, 'POST', tokenHeader(token, false))
      : await this.#send(request, tokenHeader(token, isTaken));
    // After a redirect, the refusal is of a later request than the one that spent the token.
    if (!response.redirected) await this.#client.keepIfUnspent(token, response);
    return buysPassFirst && response.status === 204 ? this.#send(request) : response;
  }

  /** An insecure page sends no `Sec-Fetch-Mode`, so the gate takes it for a program that cannot answer. */
  challengeIn(response: Response): string | undefined {
    const { status, headers } = response;
    if (status !== 503 || globalThis.isSecureContext) return challengeIn(response);
    const header = headers.get('www-authenticate') ?? '';
    const lacksPass = /^(token-|pass-|site-busy$)/.test(headers.get(HEADERS.refusal) ?? '');
    return lacksPass && offersTokens(header) ? header : undefined;
  }

  /** Only the gate can remove a dead pass, which would go with the token. It does so when asked about it. */
  async needsToken(request: Outgoing, { headers }: Response): Promise<boolean> {
    const mayHavePass = /^(pass-|site-busy$)/.test(headers.get(HEADERS.refusal) ?? '');
    if (!mayHavePass) return true;
    const response = await this.#askPassRoute(request, 'GET', [HEADERS.token, NO_TOKEN]);
    await discard(response);
    return response.status !== 204;
  }

  #askPassRoute(
    { url, init }: Outgoing,
    method: string,
    header: [string, string],
  ): Promise<Response> {
    return send(this.#client.transport, new URL(ROUTES.pass, url), {
      method,
      headers: [header],
      credentials: init.credentials ?? 'same-origin',
      cache: 'no-store',
      redirect: 'error',
      referrerPolicy: 'no-referrer',
      signal: init.signal ?? null,
    });
  }

  #send({ url, init }: Outgoing, header?: [string, string]): Promise<Response> {
    const headers = new Headers(init.headers);
    headers.delete(HEADERS.token);
    if (header) headers.set(...header);
    const confined = headers.has(HEADERS.token) && ({ mode: 'same-origin' } as const);
    return send(this.#client.transport, url, { ...init, headers, ...confined });
  }
}
