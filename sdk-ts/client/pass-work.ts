/** Pays work straight into a pass. It pays in instalments, because the rate may fall meanwhile. */

import { untilAborted } from '../common/async.js';
import { compileEquix } from '../equix/module.js';
import { type Progress, prove, tooExpensive, type WorkOptions } from '../equix/prove.js';
import { PosternError } from '../errors.js';
import { exchange, type Reply, reasonIn } from '../net/transport.js';
import { concat, fromUtf8, randomBytes } from '../wire/bytes.js';
import { HEADERS, ROUTES } from '../wire/names.js';
import {
  formatPayment,
  MAX_BATCH,
  MAX_WORK_SECONDS,
  parseQuote,
  type Quote,
  taskFor,
} from '../wire/work.js';
import { type Insistence, insist } from './insist.js';
import { needIn, type PassRoute } from './pass-route.js';

export interface PassWorkOptions extends WorkOptions, Insistence {
  /** For all instalments together. */
  maxSeconds: number;
  /** How many tokens the pass may still lack at the end. */
  leaving?: number;
  /** The tokens' worth to pay even if the gate asks for less. */
  atLeast?: number;
  /** A quote that is at hand already. */
  quoted?: Quoted;
}

interface Quoted {
  quote: Quote;
  /** Seconds, by `performance.now()`. */
  at: number;
}

/** The longest that a visitor works for one pass. In the heaviest floods it takes several minutes. */
export const MAX_PASS_SECONDS = 900;

const RANDOM_BYTES = 31;
/** Less is not worth a round trip, and more would be slow to notice a falling rate. */
const INSTALMENT_SECONDS = { least: 2, most: 15 };
/** Ends it for a gate that gives work away and is never satisfied. */
const MAX_INSTALMENTS = 128;
/** The rate may fall, so an estimate has to be this far over the limit. */
const HOPELESS_FACTOR = 2;
const QUOTE_REUSE_SECONDS = 120;

/** The tokens' worth to pay next: one to learn the speed, and then about a quarter of what is owed. */
export function instalmentOf(owed: number, secondsPerToken: number | undefined): number {
  if (secondsPerToken === undefined) return 1;
  const { least, most } = INSTALMENT_SECONDS;
  const wanted = Math.max(Math.ceil(owed / 4), Math.floor(least / secondsPerToken));
  return Math.max(1, Math.min(wanted, Math.floor(most / secondsPerToken), owed, MAX_BATCH));
}

/** Works until the pass, which now lacks `lacking` tokens, has enough or turns out to be lost. */
export async function workIntoPass(
  route: PassRoute,
  lacking: number,
  options: PassWorkOptions,
): Promise<void> {
  const { signal, maxSeconds, leaving = 0, atLeast = 0 } = options;
  const payer = new Payer(route, options);
  const endsAt = seconds() + maxSeconds;
  let owed = Math.max(lacking - leaving, atLeast);
  for (let instalments = 0; owed > 0; instalments++) {
    const { paid, secondsPerToken } = payer;
    const timeLeft = endsAt - seconds();
    const isHopeless = owed * (secondsPerToken ?? 0) > HOPELESS_FACTOR * maxSeconds;
    if (timeLeft <= 0 || isHopeless || instalments === MAX_INSTALMENTS) {
      throw tooExpensive(maxSeconds);
    }
    if (instalments === 1 && (await route.isLost(signal))) return;

    const count = instalmentOf(owed, secondsPerToken);
    const onProgress = (part: Progress): void =>
      options.onProgress?.(overall(part, { paid, count, owed, secondsPerToken }));
    const reply = await payer.pay(count, Math.min(timeLeft, MAX_WORK_SECONDS), onProgress);
    owed = Math.max((needIn(reply) ?? 0) - leaving, atLeast - payer.paid);
  }
}

/** `owed` includes the `count` tokens' worth that are in hand. */
interface Standing {
  paid: number;
  count: number;
  owed: number;
  secondsPerToken: number | undefined;
}

function overall({ fraction, secondsLeft }: Progress, standing: Standing): Progress {
  const { paid, count, owed } = standing;
  const [done, leftInHand] = [fraction * count, (1 - fraction) * count];
  const measured = secondsLeft && leftInHand > 0 ? secondsLeft / leftInHand : undefined;
  const secondsPerToken = measured ?? standing.secondsPerToken;
  return {
    fraction: (paid + done) / (paid + owed),
    secondsLeft: secondsPerToken === undefined ? undefined : (owed - done) * secondsPerToken,
  };
}

/** Makes one payment after another, and learns how fast this computer is. */
class Payer {
  /** Tokens' worth. */
  paid = 0;
  readonly #route: PassRoute;
  readonly #options: Insistence;
  #secondsWorked = 0;
  #quoted: Quoted | undefined;

  constructor(route: PassRoute, options: PassWorkOptions) {
    this.#route = route;
    this.#options = options;
    this.#quoted = options.quoted;
  }

  get secondsPerToken(): number | undefined {
    return this.paid === 0 ? undefined : this.#secondsWorked / this.paid;
  }

  async pay(
    count: number,
    maxSeconds: number,
    onProgress: (part: Progress) => void,
  ): Promise<Reply> {
    const [route, { signal }] = [this.#route, this.#options];
    for (let isRepeat = false; ; isRepeat = true) {
      const quote = await this.#quote();
      const body = concat([Uint8Array.of(count), randomBytes(RANDOM_BYTES)]);
      // The solver's download is no measure of this computer's speed.
      if (quote.price > 0) await untilAborted(compileEquix(), signal);
      const startedAt = seconds();
      const proofs = await prove(taskFor(quote, body, count), { signal, maxSeconds, onProgress });
      const worked = seconds() - startedAt;

      const headers = { [HEADERS.work]: formatPayment({ ...quote, proofs }) };
      const reply = await insist(
        route.page,
        (it) => route.pay({ headers, body }, it),
        this.#options,
      );
      if (reply.status === 204) {
        this.paid += count;
        this.#secondsWorked += worked;
        return reply;
      }
      // A quote can lapse on the way, or every answer be lost. Once is bad luck; twice is the site's doing.
      const isBadLuck = /^(quote-expired|work-used)$/.test(
        reply.headers.get(HEADERS.refusal) ?? '',
      );
      if (isRepeat || !isBadLuck) throw refused(reply);
      this.#quoted = undefined;
    }
  }

  async #quote(): Promise<Quote> {
    const last = this.#quoted;
    const isQuick = (this.secondsPerToken ?? 0) < INSTALMENT_SECONDS.most;
    if (last && isQuick && seconds() - last.at < QUOTE_REUSE_SECONDS) return last.quote;

    const { transport, page } = this.#route;
    const url = new URL(`${ROUTES.work}?pass`, page.origin);
    const reply = await insist(
      url,
      (signal) => exchange(transport, url, { signal }),
      this.#options,
    );
    if (reply.status !== 200) throw refused(reply);
    this.#quoted = { quote: parseQuote(fromUtf8(reply.body)), at: seconds() };
    return this.#quoted.quote;
  }
}

function refused(reply: Reply): PosternError {
  return new PosternError('issuance-refused', `the site took no work: ${reasonIn(reply)}`);
}

function seconds(): number {
  return performance.now() / 1000;
}
