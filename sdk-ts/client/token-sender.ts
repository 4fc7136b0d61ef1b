/** Sends a visitor's request to the gate, with a token or without. */

import { hasCode } from '../errors.js';
import type { Outgoing } from '../net/redirects.js';
import { withRetries } from '../net/retries.js';
import { discard, send, withDeadline } from '../net/transport.js';
import { offersTokens } from '../wire/challenge.js';
import { HEADERS, NO_TOKEN } from '../wire/names.js';
import { tokenHeader } from '../wire/token.js';
import { needIn, passUrlFor } from './pass-route.js';
import { challengeIn, type SiteClient } from './site-client.js';

type Header = [name: string, value: string];

const CAN_ANSWER: Header = [HEADERS.token, NO_TOKEN];
/** How long a response that had to queue is taken to mean that the next will too. */
export const QUEUED_SIGN_MS = 120_000;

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
  const sendWith = ({ url, init }: Outgoing, header: Header): Promise<Response> => {
    const headers = new Headers(init.headers);
    headers.set(...header);
    return send(client.transport, url, { ...init, headers });
  };
  return {
    withoutToken: (request) => sendWith(request, CAN_ANSWER),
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
export function pageSender(client: SiteClient): TokenSender {
  let queuesUntil = 0;

  async function sendWith({ url, init }: Outgoing, header?: Header): Promise<Response> {
    const headers = new Headers(init.headers);
    headers.delete(HEADERS.token);
    if (header) headers.set(...header);
    const confined = headers.has(HEADERS.token) && ({ mode: 'same-origin' } as const);
    const response = await send(client.transport, url, { ...init, headers, ...confined });
    const hasQueued = response.status !== 401 && needIn(response) !== undefined;
    queuesUntil = hasQueued ? Date.now() + QUEUED_SIGN_MS : 0;
    return response;
  }

  function askPass({ url, init }: Outgoing, method: string, header: Header): Promise<Response> {
    const asking: RequestInit = {
      method,
      headers: [header],
      credentials: init.credentials ?? 'same-origin',
      cache: 'no-store',
      redirect: 'error',
      referrerPolicy: 'no-referrer',
    };
    const attempt = (signal: AbortSignal): Promise<Response> =>
      send(client.transport, passUrlFor(url), { ...asking, signal });
    return withRetries((ms) => withDeadline(url, init.signal, ms, attempt));
  }

  return {
    /** A request that does not say that it can answer a challenge may be left to queue. */
    async withoutToken(request) {
      const { method, mode, redirect = 'follow' } = request.init;
      if (mode === 'same-origin' || redirect !== 'follow') return sendWith(request, CAN_ANSWER);
      if (method === 'GET' || method === 'HEAD') {
        return sendWith(request, CAN_ANSWER).catch((error: unknown) => {
          // That is how a redirect to another origin ends, and the request is safe to repeat.
          if (hasCode(error, 'network')) return sendWith(request);
          throw error;
        });
      }
      if (Date.now() < queuesUntil) {
        const response = await askPass(request, 'GET', CAN_ANSWER);
        if (challengeIn(response) !== undefined) return response;
        await discard(response);
      }
      return sendWith(request);
    },

    async withToken(request, token, isRepeat) {
      const { headers, credentials } = request.init;
      const isTaken = headers.has('authorization');
      // A repeat may mean that cookies are blocked, and a pass of no use.
      const buysPassFirst = isTaken && credentials !== 'omit' && !isRepeat;
      const response = buysPassFirst
        ? await askPass(request, 'POST', tokenHeader(token, false))
        : await sendWith(request, tokenHeader(token, isTaken));
      // After a redirect, the refusal is of a later request than the one that spent the token.
      if (!response.redirected) await client.keepIfUnspent(token, response);
      return buysPassFirst && response.status === 204 ? sendWith(request) : response;
    },

    /** An insecure page sends no `Sec-Fetch-Mode`, so the gate takes it for a program that cannot answer. */
    challengeIn(response) {
      const { status, headers } = response;
      if (status !== 503 || globalThis.isSecureContext) return challengeIn(response);
      const header = headers.get('www-authenticate') ?? '';
      const lacksPass = /^(token-|pass-|site-busy$)/.test(headers.get(HEADERS.refusal) ?? '');
      return lacksPass && offersTokens(header) ? header : undefined;
    },

    /** A dead pass would travel with the token. Asking the pass route makes the gate remove it. */
    async needsToken(request, { headers }) {
      const mayHavePass = /^(pass-|site-busy$)/.test(headers.get(HEADERS.refusal) ?? '');
      if (!mayHavePass) return true;
      const response = await askPass(request, 'GET', CAN_ANSWER);
      await discard(response);
      return response.status !== 204 || (needIn(response) ?? 0) > 0;
    },
  };
}
