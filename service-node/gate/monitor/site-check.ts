/**
 * Whether the site is up. A visitor can make their own request fail or hang, so only the gate's own
 * request can show that it is down. Visitors who are being answered show that it is not.
 */

import { sleep } from '../../../sdk-ts/common/async.js';
import type { ProbedHost } from '../http/probe.js';
import { NO_NAME } from '../http/request-name.js';
import type { Health, Prober } from '../policy/health.js';
import { type CheckDeps, type Problem, SharedRuns } from './check.js';
import type { Counts } from './counts.js';

/** `unseen` is for `--check`, where only the front server reaches the site. */
export type SiteState = 'up' | 'down' | 'unknown' | 'unseen';

interface SiteCheckDeps extends CheckDeps {
  health: Pick<Health, 'prober'>;
  probedHost: Pick<ProbedHost, 'name'>;
  counts(): Counts;
}

/** `fault` is undefined if the site answered, and otherwise an HTTP status or an error's code. */
type Answer = { fault: number | string | undefined };

export const HANG_MS = { least: 5000, most: 30_000 };
const RETRY_MS = 200;
const POLL_MS = 100;
/** What a server may do with a name that it does not know. */
const WRONG_NAME = ['ECONNRESET', 'ERR_TLS_CERT_ALTNAME_INVALID', 'EPROTO'];
const REASONS: Record<string, string> = {
  ECONNREFUSED: 'it refuses connections',
  ECONNRESET: 'it closes connections without an answer',
  ENOENT: 'its socket is missing',
  EACCES: "the gate's user may not open its socket",
};

export class SiteCheck {
  problem: Problem | undefined;
  /** Why the last check failed, even if visitors were served: they may be getting only what is cached. */
  fault: string | undefined;
  readonly runs: SharedRuns;
  readonly #deps: SiteCheckDeps;
  readonly #closing = new AbortController();
  #isKnown = false;
  /** When the evidence for the present state was sought. Older evidence does not change it. */
  #knownFrom = -Infinity;
  /** When visitors began to get nothing but failures. */
  #failingFrom: number | undefined;
  /** A front page that is always slow is not taken for a hang a second time. */
  #hangMs = HANG_MS.least;
  /** Gives up the one overdue request that is kept open, to learn how long the page takes. */
  #dropOverdue: (() => void) | undefined;

  constructor(deps: SiteCheckDeps) {
    this.#deps = deps;
    this.runs = new SharedRuns(deps.stopwatch, () => this.#run());
  }

  get state(): SiteState {
    if (this.#deps.health.prober === undefined) return 'unseen';
    return this.problem ? 'down' : this.#isKnown ? 'up' : 'unknown';
  }

  /** Takes in how visitors fared between two counts. */
  note(from: Counts, to: Counts): void {
    if (isServing(from, to)) this.#conclude(from.at, undefined);
    else if (to.failed > from.failed && from.at >= this.#knownFrom) this.#failingFrom ??= from.at;
  }

  close(): void {
    this.#closing.abort();
    this.#dropOverdue?.();
  }

  async #run(): Promise<void> {
    const { health, counts, probedHost } = this.#deps;
    const [{ prober }, { signal }, before] = [health, this.#closing, counts()];
    if (prober === undefined || signal.aborted) return;
    let answer = await this.#ask(prober, before);
    // Many sites fail now and then, so it takes twice in a row.
    if (answer?.fault !== undefined) {
      await sleep(RETRY_MS, signal);
      if (!signal.aborted) answer = await this.#ask(prober, before);
    }
    if (signal.aborted) return;
    this.fault = answer?.fault === undefined ? undefined : reasonFor(answer, this.#hangMs);
    const isUp = isServing(before, counts()) || (answer && answer.fault === undefined);
    const mayBeName = probedHost.name === NO_NAME && WRONG_NAME.includes(`${answer?.fault}`);
    if (isUp) this.#conclude(before.at, undefined);
    else if (mayBeName && this.#failingFrom === undefined && !this.#isKnown)
      this.problem = undefined;
    else this.#conclude(before.at, reasonFor(answer, this.#hangMs));
  }

  /** Resolves to undefined if it is overdue, or visitors have made the answer needless. */
  async #ask(prober: Prober, before: Counts): Promise<Answer | undefined> {
    const { stopwatch, counts } = this.#deps;
    const [sentAt, answered] = [stopwatch(), new AbortController()];
    let answer: Answer | undefined;
    let isOverdue = false;
    const giveUp = prober('/', (outcome, fault) => {
      // A site that says "too many requests" is there.
      const isUp = outcome === 'answered' || fault === 429;
      answer = { fault: isUp ? undefined : (fault ?? 'no answer') };
      answered.abort();
      if (!isUp) return;
      this.#hangMs = Math.min(HANG_MS.most, Math.max(HANG_MS.least, 2 * (stopwatch() - sentAt)));
      if (isOverdue) this.#conclude(stopwatch(), undefined);
    });
    do {
      await sleep(POLL_MS, answered.signal);
      isOverdue = !answer && stopwatch() - sentAt >= this.#hangMs;
    } while (
      !answer &&
      !isOverdue &&
      !this.#closing.signal.aborted &&
      !isServing(before, counts())
    );

    if (isOverdue && !this.#dropOverdue && !this.#closing.signal.aborted) this.#keep(giveUp);
    else if (!answer) giveUp();
    return answer;
  }

  #keep(giveUp: () => void): void {
    const drop = (): void => {
      clearTimeout(timer);
      giveUp();
      this.#dropOverdue = undefined;
    };
    const timer = setTimeout(drop, HANG_MS.most - HANG_MS.least).unref();
    this.#dropOverdue = drop;
  }

  /** `reason` is why it is down, if it is. */
  #conclude(soughtAt: number, reason: string | undefined): void {
    const { log, timeOf } = this.#deps;
    if (soughtAt < this.#knownFrom) return;
    this.#knownFrom = soughtAt;
    if (reason === undefined) {
      if (this.problem) log('the site answers again');
      [this.problem, this.#failingFrom, this.#isKnown] = [undefined, undefined, true];
      return;
    }
    if (!this.problem) log(`the site is down: ${reason}`);
    const since = this.problem?.since ?? timeOf(Math.min(this.#failingFrom ?? Infinity, soughtAt));
    this.problem = { since, reason };
  }
}

/** A front server still answers for its own files when the application behind it has gone. */
function isServing(from: Counts, to: Counts): boolean {
  return to.answeredByApplication - from.answeredByApplication > to.failed - from.failed;
}

function reasonFor(answer: Answer | undefined, hangMs: number): string {
  if (answer === undefined) return `it gives no answer within ${Math.round(hangMs / 1000)} seconds`;
  const { fault } = answer;
  if (typeof fault === 'number') return `its front page answers with status ${fault}`;
  return `${REASONS[`${fault}`] ?? 'the gate cannot get a response from it'} (${fault})`;
}
