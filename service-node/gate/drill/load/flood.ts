/** The floods. Each sends at a steady rate from many circuits, with one request at a time on each. */

import { sleep } from '../../../../sdk-ts/common/async.js';
import { PASS_COOKIE } from '../../../../sdk-ts/wire/names.js';
import type { FloodKind } from '../plan.js';
import { type Answer, AS, Circuit, Cookies, type Entrance } from './circuit.js';
import { isChallenge, troubleWith } from './page.js';

/** A flood's share for one path. */
export interface Stream {
  path: string;
  perSecond: number;
  circuits: number;
}

export interface FloodOrder {
  entrance: Entrance;
  kind: FloodKind;
  streams: Stream[];
  /** What an attacker who pays has, and how fast it becomes theirs. */
  purse: { tokens: string[]; perSecond: number };
}

/** `sent` is the sum of the next seven. */
export interface FloodTally {
  sent: number;
  /** By the site, with a status below 400. */
  answered: number;
  /** By the site, with a higher one. */
  errors: number;
  challenged: number;
  /** As busy, by the gate. */
  refused: number;
  /** The gate could not reach the site. */
  down: number;
  /** Cut off, by the site or the gate. */
  cut: number;
  /** When the flood ended. */
  waiting: number;
  tokensSpent: number;
}

const STEP_MS = 10;
/** After a pause, the flood makes up for no more than this. */
const MAX_CATCH_UP_MS = 100;
const PASSES = 8;

export async function flood(order: FloodOrder, stop: AbortSignal): Promise<FloodTally> {
  const { entrance, kind, streams, purse } = order;
  const counts = {
    sent: 0,
    answered: 0,
    errors: 0,
    challenged: 0,
    refused: 0,
    down: 0,
    cut: 0,
    waiting: 0,
  };
  const payer = new Payer(purse);

  /** Resolves to whether the circuit is free for another request. */
  async function send(circuit: Circuit, path: string): Promise<boolean> {
    const cookies = kind === 'paying' ? payer.nextPass() : undefined;
    const headers = kind === 'pages' || kind === 'paying' ? AS.browser : AS.program;
    const reading = kind === 'readers' ? 'none' : 'count';
    counts.sent += 1;
    const answer = await circuit.ask(path, headers, { cookies, reading });
    counts[outcomeOf(answer)] += 1;
    if (cookies && isChallenge(answer)) await payer.pay(circuit, path, cookies);
    return answer.end !== 'unread';
  }

  async function run({ path, perSecond, circuits }: Stream): Promise<void> {
    const all = Array.from({ length: circuits }, () => new Circuit(entrance));
    const [free, open] = [[...all], new Set<Promise<void>>()];
    let [due, last] = [0, performance.now()];
    for (; !stop.aborted; await sleep(STEP_MS)) {
      const now = performance.now();
      due += (Math.min(now - last, MAX_CATCH_UP_MS) * perSecond) / 1000;
      last = now;
      for (const circuit of free.splice(0, Math.floor(due))) {
        const sending = send(circuit, path).then((isFree) => {
          open.delete(sending);
          if (isFree) free.push(circuit);
        });
        open.add(sending);
      }
      due %= 1;
    }
    for (const circuit of all) circuit.close();
    await Promise.all(open);
  }

  await Promise.all(streams.map(run));
  return { ...counts, tokensSpent: payer.spent };
}

function outcomeOf(answer: Answer): Exclude<keyof FloodTally, 'sent' | 'tokensSpent'> {
  const trouble = troubleWith(answer);
  if (trouble === undefined) return 'answered';
  if (typeof trouble === 'number') return trouble < 400 ? 'answered' : 'errors';
  if (trouble === 'site-down') return 'down';
  if (trouble === 'challenged') return trouble;
  if (trouble === 'busy') return 'refused';
  return answer.end === 'abandoned' ? 'waiting' : 'cut';
}

/** Keeps a few passes for all of a flood's circuits, and adds a token to one that is challenged. */
class Payer {
  spent = 0;
  readonly #purse: FloodOrder['purse'];
  readonly #began = performance.now();
  readonly #passes = Array.from({ length: PASSES }, () => new Cookies(PASS_COOKIE));
  readonly #beingPaid = new Set<Cookies>();
  #offered = 0;
  #turn = 0;

  constructor(purse: FloodOrder['purse']) {
    this.#purse = purse;
  }

  nextPass(): Cookies | undefined {
    return this.#passes[this.#turn++ % PASSES];
  }

  async pay(circuit: Circuit, path: string, pass: Cookies): Promise<void> {
    const earned = (this.#purse.perSecond * (performance.now() - this.#began)) / 1000;
    const token = this.#purse.tokens[this.#offered];
    if (token === undefined || this.#offered + 1 > earned || this.#beingPaid.has(pass)) return;
    this.#offered += 1;
    this.#beingPaid.add(pass);
    if ((await circuit.pay(token, path, pass)).status === 204) this.spent += 1;
    this.#beingPaid.delete(pass);
  }
}
