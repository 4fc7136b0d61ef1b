/** The kinds of load that cost little and ask for much. */

import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { PASS_COOKIE } from '../../sdk-ts/wire/names.js';
import type { Load } from './attack.js';
import { AS, type Circuit, type Reply } from './circuit.js';
import { WAIT_ROUTE } from './guests.js';
import { purseOf } from './mint.js';

/** Below the rate at which a gate closes a circuit. */
const POLITE_PER_SECOND = 15;

/** Keeps no cookie but the pass, since PHP would take one session's requests one at a time. */
function ask(circuit: Circuit, path: string, headers: OutgoingHttpHeaders): Promise<Reply> {
  for (const name of circuit.cookies.keys()) if (name !== PASS_COOKIE) circuit.cookies.delete(name);
  return circuit.ask(path, headers);
}

/** Browsers that answer no challenge. */
export function browsers(perSecond: number, mostOpen: number, path: string): Load {
  return (attack) => {
    const circuit = attack.circuits(Math.ceil(perSecond / POLITE_PER_SECOND));
    attack.atRate(perSecond, mostOpen, async (number) => {
      return !(await ask(circuit(number), path, AS.navigation)).trouble;
    });
  };
}

/** Requests that look like git's, so that they queue. The path may change as the seconds go by. */
export function likeGit(
  open: number,
  circuits: number,
  path: string | ((seconds: number) => string),
): Load {
  return (attack) => {
    const circuit = attack.circuits(circuits);
    attack.keepOpen(open, async (number) => {
      const now = typeof path === 'string' ? path : path(attack.seconds);
      return !(await ask(circuit(number), now, AS.git)).trouble;
    });
  };
}

export interface Hold {
  start: string;
  headers?: string[];
  body?: string;
  /** It reads nothing after the first piece of a response. */
  stalls?: boolean;
}

export function unfinishedBody(path: string): Hold {
  const headers = ['Content-Type: application/x-www-form-urlencoded', 'Content-Length: 100'];
  return { start: `POST ${path}`, headers, body: 'a' };
}

export function unreadDownload(path: string): Hold {
  return { start: `GET ${path}`, stalls: true };
}

/** Connections that send one request and stay, and come back if they are refused or closed. */
export function held(open: number, circuits: number, hold: Hold): Load {
  const { start, headers = [], body = '', stalls = false } = hold;
  return (attack) => {
    const circuit = attack.circuits(circuits);
    attack.keepOpen(open, async (number) => {
      const own = circuit(number);
      const socket = await own.connect().catch(() => undefined);
      if (socket === undefined) return false;
      socket.write([`${start} HTTP/1.1`, `Host: ${own.host}`, ...headers, '', body].join('\r\n'));
      socket.once('data', (first: Buffer) => {
        if (!/^HTTP\/1\.1 [12]/.test(first.toString('latin1', 0, 10))) socket.destroy();
        else if (stalls) socket.pause();
      });
      // Without reading, only a write shows that it was closed. Servers skip empty lines.
      const knock = setInterval(() => socket.isPaused() && socket.write('\r\n'), 1000);
      await once(socket, 'close').catch(() => {});
      clearInterval(knock);
      return false;
    });
  };
}

/** Passes that each keep some requests open. The load has two tokens for each pass, and no more. */
export function paying(passes: number, openOnEach: number, path: string): Load {
  return async (attack) => {
    const circuit = attack.circuits(passes);
    const purse = attack.mint && purseOf(attack.mint, 2 * passes);
    const pay = async (number: number): Promise<Reply | undefined> => {
      const token = purse?.();
      return token === undefined ? undefined : circuit(number).pay(token);
    };
    for (let number = 0; number < passes; number++) {
      const trouble = (await pay(number))?.trouble;
      if (trouble) throw new Error(`the load could not buy its passes: ${trouble}`);
    }
    attack.keepOpen(passes * openOnEach, async (number) => {
      const { status, trouble } = await ask(circuit(number), path, AS.navigation);
      if (status === 401) await pay(number);
      return !trouble;
    });
  };
}

/** Circuits that stand in the waiting line, throw the pass away, and stand in it again. */
export function unusedTickets(circuits: number): Load {
  return (attack) => {
    const circuit = attack.circuits(circuits);
    attack.keepOpen(circuits, async (number) => {
      const own = circuit(number);
      await own.ask(WAIT_ROUTE, AS.navigation);
      const gotPass = own.cookies.delete(PASS_COOKIE);
      if (!gotPass) await sleep(9000);
      return gotPass;
    });
  };
}

/** HEAD requests, which cost their sender next to no bandwidth. */
export function heads(perSecond: number, circuits: number, path: string): Load {
  return (attack) => {
    const circuit = attack.circuits(circuits);
    attack.atRate(perSecond, 1000, async (number) => {
      return !(await circuit(number).ask(path, {}, { method: 'HEAD' })).trouble;
    });
  };
}
