/** Honest visitors. Each comes on a new circuit with no pass, wants one page, and answers a challenge in their own way. */

import { PassRoute, parseNeed } from '../../../../sdk-ts/client/pass-route.js';
import { MAX_PASS_SECONDS, workIntoPass } from '../../../../sdk-ts/client/pass-work.js';
import { sleep } from '../../../../sdk-ts/common/async.js';
import { PosternError } from '../../../../sdk-ts/errors.js';
import type { Transport } from '../../../../sdk-ts/net/transport.js';
import { HEADERS } from '../../../../sdk-ts/wire/names.js';
import { ASK_SECONDS, WAIT_HEADER, WAIT_ROUTE } from '../../waiting/names.js';
import type { VisitorKind } from '../plan.js';
import { type Answer, AS, type Circuit, Cookies, type Entrance, onCircuit } from './circuit.js';
import { type AnswerChallenge, loadPage, type Trouble, troubleWith } from './page.js';

export interface Arrival {
  kind: VisitorKind;
  path: string;
  /** From the start of the flood. */
  atMs: number;
  patienceMs: number;
  /** A holder's. */
  tokens: string[];
}

export interface Visit {
  kind: VisitorKind;
  path: string;
  /** Until the page's last byte, or until they gave up. */
  ms: number;
  wasChallenged: boolean;
  /** A newcomer's work was slow because this machine had no whole core for it. */
  wasStarved: boolean;
  /** Undefined if they were served. */
  trouble: Trouble | undefined;
}

/** Work that takes longer, on less of a core, says more about this machine than about the price. */
const STARVED = { ms: 2000, cores: 0.9 };

type Way = (circuit: Circuit, cookies: Cookies, tokens: string[]) => AnswerChallenge;

const needOf = ({ headers }: Answer): number => parseNeed(headers[HEADERS.need]?.toString()) ?? 0;

const WAYS: Record<VisitorKind, Way> = {
  holder: (circuit, cookies, tokens) => async (_challenge, path) => {
    for (let token = tokens.pop(); token; token = tokens.pop()) {
      const answer = await circuit.pay(token, path, cookies);
      const trouble = troubleWith(answer);
      if (trouble || needOf(answer) === 0) return trouble;
    }
    return 'out-of-tokens';
  },

  // The challenge page's own code, which really solves the puzzles.
  newcomer: (circuit, cookies) => async (challenge, path) => {
    const page = new URL(`http://${circuit.host}${path}`);
    const route = new PassRoute(transportOver(circuit, cookies), page);
    const options = { maxSeconds: MAX_PASS_SECONDS, signal: circuit.signal };
    try {
      await workIntoPass(route, Math.max(1, needOf(challenge)), options);
      return undefined;
    } catch (error) {
      const code = error instanceof PosternError ? error.code : undefined;
      if (circuit.signal.aborted || code === 'too-expensive') return 'working';
      if (code === 'issuance-refused') return 'busy';
      if (code === 'network') return 'cut-off';
      throw error;
    }
  },

  scriptless: (circuit, cookies) => async () => {
    for (const { signal } = circuit; !signal.aborted; await sleep(1000 * ASK_SECONDS, signal)) {
      const { headers } = await circuit.ask(WAIT_ROUTE, AS.browser, { cookies });
      if (headers[WAIT_HEADER] === 'ready') return undefined;
    }
    return 'in-line';
  },
};

export function visit(entrance: Entrance, arrival: Arrival): Promise<Visit> {
  const { kind, path, patienceMs, tokens } = arrival;
  const [began, cookies] = [performance.now(), new Cookies()];
  return onCircuit(entrance, patienceMs, async (circuit) => {
    const way = WAYS[kind](circuit, cookies, tokens);
    const answering = { times: 0, ms: 0, processorMs: 0 };
    const { trouble } = await loadPage(circuit, path, cookies, async (...challenge) => {
      const [from, usage] = [performance.now(), process.cpuUsage()];
      const outcome = await way(...challenge);
      const { user, system } = process.cpuUsage(usage);
      answering.times += 1;
      answering.ms += performance.now() - from;
      answering.processorMs += (user + system) / 1000;
      return outcome;
    });
    const { times, ms, processorMs } = answering;
    const wasStarved = kind === 'newcomer' && ms > STARVED.ms && processorMs < STARVED.cores * ms;
    const wasChallenged = times > 0;
    return { kind, path, ms: performance.now() - began, wasChallenged, wasStarved, trouble };
  });
}

/** For the SDK's requests to the gate's own routes. */
function transportOver(circuit: Circuit, cookies: Cookies): Transport {
  return {
    followsRedirects: false,
    async send({ pathname, search }, init) {
      const payment = init.body instanceof Uint8Array ? init.body : undefined;
      const sent = Object.fromEntries(new Headers(init.headers));
      const sending = { cookies, payment, reading: 'keep' } as const;
      const { status, headers, body, end } = await circuit.ask(pathname + search, sent, sending);
      if (end !== 'whole') throw new Error('the connection was cut');
      const pairs = Object.entries(headers).map(([name, it]): [string, string] => [name, `${it}`]);
      return new Response(body.length > 0 ? body : null, { status, headers: pairs });
    },
  };
}
