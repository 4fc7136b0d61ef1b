/** `fetch` for one server, over a session of its own. */

import { untilAborted } from '../client/deadline.js';
import type { Transport } from '../client/transport.js';
import { PosternError } from '../errors.js';
import { passIn } from '../wire/pass-cookie.js';
import { CARRIED_OUT, carried, type RelayedResponse } from '../wire/relayed.js';
import { siteOf } from '../wire/site.js';
import type { Caller } from './caller.js';

/** A request does not start on a session with less time left. */
const LAST_SECONDS = 120;
const WITHOUT_BODY = [204, 205, 304];

export function relayedTransport(call: () => Promise<Caller>): Transport {
  let calling: Promise<Caller> | undefined;
  let pass: string | undefined;

  async function ask(url: URL, init: RequestInit): Promise<RelayedResponse> {
    const usesCookies = init.credentials !== 'omit';
    const given = new Headers(init.headers);
    const request = {
      method: init.method === 'POST' ? ('POST' as const) : ('GET' as const),
      site: siteOf(url.host) ?? '',
      path: url.pathname + url.search,
      headers: carried(CARRIED_OUT, (name) =>
        name === 'cookie' ? (usesCookies ? pass : undefined) : given.get(name),
      ),
      body: new Uint8Array(await new Response(init.body).arrayBuffer()),
    };

    calling ??= call();
    let used = calling;
    try {
      let caller = await untilAborted(used, init.signal);
      if (caller.expires - Date.now() / 1000 < LAST_SECONDS) {
        if (calling === used) calling = undefined;
        used = calling ??= call();
        caller = await untilAborted(used, init.signal);
      }
      const response = await caller.ask(request, init.signal);
      if (usesCookies) pass = passIn([response.headers['set-cookie'] ?? ''])?.pair ?? pass;
      return response;
    } catch (error) {
      // Whoever asks again gets other paths.
      const isBroken = error instanceof PosternError && !init.signal?.aborted;
      if (isBroken && calling === used) calling = undefined;
      throw error;
    }
  }

  return {
    followsRedirects: false,
    hasOwnCookies: true,
    async send(url, init) {
      const { status, headers, body } = await ask(url, init);
      return new Response(WITHOUT_BODY.includes(status) ? null : body, { status, headers });
    },
  };
}
