/** How each kind of honest visitor answers a challenge. */

import type { OutgoingHttpHeaders } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { GATE_PREFIX, HEADERS } from '../../sdk-ts/wire/names.js';
import { AS, type Circuit, noReply, type Reply } from './circuit.js';
import type { Purse } from './mint.js';
import { needIn } from './requests.js';

/** Asks for a path, and does what this kind of visitor can to get it. */
export type Guest = (path: string, headers: OutgoingHttpHeaders) => Promise<Reply>;

export const WAIT_ROUTE = `${GATE_PREFIX}wait`;
const WAIT_POLL_MS = 4000;
/** The lowest price, at the speed of a browser on two cores. */
const SOLVE_MS = (1000 * 200) / 168;

/** Pays into the pass until it lacks nothing. Resolves to the reply that stopped it, if one did. */
async function fillPass(
  circuit: Circuit,
  nextToken: () => Promise<string | undefined>,
): Promise<Reply | undefined> {
  for (;;) {
    const token = await nextToken();
    if (token === undefined) return noReply('out of tokens');
    const reply = await circuit.pay(token);
    if (reply.trouble) return reply;
    if (!needIn(reply.headers)) return undefined;
  }
}

/** Has tokens in stock, as with the extension, and spends them only when challenged. */
export function holder(circuit: Circuit, purse: Purse): Guest {
  return async (path, headers) => {
    let reply = await circuit.ask(path, headers);
    while (reply.status === 401) {
      if ((needIn(reply.headers) ?? 1) > 1) {
        reply =
          (await fillPass(circuit, async () => purse())) ?? (await circuit.ask(path, headers));
      } else {
        const token = purse();
        if (token === undefined) return noReply('out of tokens');
        reply = await circuit.ask(path, { ...headers, [HEADERS.token]: token });
      }
    }
    return reply;
  };
}

/** Loads the challenge page's `assets` and solves. A pause and a minted token stand in for the work. */
export function newcomer(circuit: Circuit, purse: Purse, assets: string[] = []): Guest {
  return onChallengePage(circuit, async () => {
    for (const asset of assets) {
      const { trouble } = await circuit.ask(asset, AS.script);
      if (trouble) return noReply(`asset ${trouble}`);
    }
    return fillPass(circuit, () => sleep(SOLVE_MS).then(purse));
  });
}

/** Runs no script, and so stands in the waiting line. */
export function waiter(circuit: Circuit): Guest {
  return onChallengePage(circuit, async () => {
    while (!circuit.isClosed) {
      const { headers } = await circuit.ask(WAIT_ROUTE, AS.navigation);
      if (headers['postern-wait'] === 'ready') return undefined;
      await sleep(WAIT_POLL_MS);
    }
    return noReply('still in line');
  });
}

/** Only a navigation shows the challenge page, so a file that is challenged is lost. */
function onChallengePage(circuit: Circuit, answer: () => Promise<Reply | undefined>): Guest {
  return async (path, headers) => {
    let reply = await circuit.ask(path, headers);
    while (reply.status === 401 && headers['sec-fetch-mode'] === 'navigate') {
      reply = (await answer()) ?? (await circuit.ask(path, headers));
    }
    return reply;
  };
}
