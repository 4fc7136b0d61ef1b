/** `fetch` for one server, over a session of its own. */

import { untilAborted } from '../common/async.js';
import { PosternError } from '../errors.js';
import type { Transport } from '../net/transport.js';
import { passIn } from '../wire/cookies.js';
import { siteOf } from '../wire/names.js';
import {
  CARRIED_OUT,
  carried,
  type RelayedRequest,
  type RelayedResponse,
} from '../wire/relay-http.js';
import { carriesToken } from '../wire/token.js';
import type { Caller } from './caller.js';
import { SilentPathError } from './exchange.js';

/** A request does not start on a session with less time left. Relays' clocks are up to 110 s ahead. */
const LAST_SECONDS = 240;
const WITHOUT_BODY = [204, 205, 304];

export function relayedTransport(call: () => Promise<Caller>): Transport {
  let calling: Promise<Caller> | undefined;
  let pass: string | undefined;

  async function send(url: URL, init: RequestInit): Promise<Response> {
    const usesCookies = init.credentials !== 'omit';
    const given = new Headers(init.headers);
    if (carriesToken(given)) pass = undefined;
    const request = {
      method: init.method === 'POST' ? ('POST' as const) : ('GET' as const),
      site: siteOf(url.host) ?? '',
      path: url.pathname + url.search,
      headers: carried(CARRIED_OUT, (name) =>
        name === 'cookie' ? (usesCookies ? pass : undefined) : given.get(name),
      ),
      body: new Uint8Array(await new Response(init.body).arrayBuffer()),
    };

    const response = await sendOnce(request, init.signal).catch((error: unknown) => {
      if (error instanceof SilentPathError) return sendOnce(request, init.signal);
      throw error;
    });
    if (usesCookies) pass = passIn([response.headers['set-cookie'] ?? ''])?.pair ?? pass;
    const { status, headers, body } = response;
    return new Response(WITHOUT_BODY.includes(status) ? null : body, { status, headers });
  }

  async function sendOnce(
    request: RelayedRequest,
    signal: RequestInit['signal'],
  ): Promise<RelayedResponse> {
    calling ??= call();
    let used = calling;
    try {
      let caller = await untilAborted(used, signal);
      if (caller.expires - Date.now() / 1000 < LAST_SECONDS) {
        if (calling === used) calling = undefined;
        used = calling ??= call();
        caller = await untilAborted(used, signal);
      }
      return await caller.ask(request, signal);
    } catch (error) {
      // Whoever asks again gets other paths.
      const isBroken = error instanceof PosternError && !signal?.aborted;
      if (isBroken && calling === used) calling = undefined;
      throw error;
    }
  }

  return { followsRedirects: false, hasOwnCookies: true, send };
}
