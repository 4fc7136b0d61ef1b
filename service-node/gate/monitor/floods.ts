/** Notes when a flood begins and ends, and sums it up in the log. */

import type { Log } from '../../common/log.js';
import { byLane, LANES, type Lane } from '../policy/classes.js';
import type { Policy } from '../policy/policy.js';
import type { RefusalCode } from '../refusal.js';
import { type Counts, isFault, perSecond, type Recent } from './counts.js';
import {
  CAUSES,
  type FloodCause,
  formatCount,
  formatDuration,
  formatTime,
  listCounts,
  plural,
} from './words.js';

export interface FloodSummary {
  began: string;
  /** Without the quiet time by which its end was known. */
  seconds: number;
  cause: FloodCause;
  /** Requests a second. */
  peakRate: number;
  served: Record<Lane, number>;
  refusals: Record<string, number>;
  topPrice: number;
  topTokensForPage: number;
}

interface Flood extends Pick<FloodSummary, 'began' | 'cause'> {
  peaks: Pick<FloodSummary, 'peakRate' | 'topPrice' | 'topTokensForPage'>;
  before: Counts;
  /** When it was last felt, and last told of. */
  feltAt: number;
  toldAt: number;
}

interface FloodDeps {
  policy: Policy;
  recent: Recent;
  log: Log;
  /** The ISO time of a reading of the stopwatch. */
  timeOf(at: number): string;
}

/** More than honest newcomers bring, who are each refused once. */
const HEAVY = { refusals: 100, withinMs: 5000 };
const EBB_SHARE = 0.25;
/** As long as the alarm waits before it lets go. */
const QUIET_MS = 30_000;
/** A gate that is killed in a long flood should still leave a record. */
const RETELL_MS = 3_600_000;

export class Floods {
  count = 0;
  last: FloodSummary | undefined;
  readonly #deps: FloodDeps;
  #flood: Flood | undefined;
  #heavyAt = -Infinity;
  /** The counts when the alarm last held the gate engaged. Refusals until then were its to judge. */
  #judged: Counts | undefined;

  constructor(deps: FloodDeps) {
    this.#deps = deps;
  }

  get current(): FloodSummary | undefined {
    return this.#flood && this.#sumUp(this.#flood);
  }

  /** Call it after each addition to `recent`. */
  tick(): void {
    const { policy, recent, log } = this.#deps;
    const [now, previous = now] = [recent.latest, recent.all.at(-2)];
    const alarm = policy.mode === 'open' ? undefined : policy.alarm;
    const wasEngaged = this.#judged === previous;
    const isEngaged = alarm !== undefined && policy.mode === 'auto';
    if (isEngaged && !wasEngaged) log(`${CAUSES[alarm.cause]}: engaging`);
    if (isEngaged) [this.#judged, this.#heavyAt] = [now, -Infinity];
    else if (now.refused > previous.refused && this.#isHeavy(now)) this.#heavyAt = now.at;

    const isOn = alarm !== undefined || now.at - this.#heavyAt < QUIET_MS;
    if (isOn) this.#flood ??= this.#begin(alarm?.cause ?? 'refusals', isEngaged);
    const flood = this.#flood;
    if (flood === undefined) return;
    const feltAt = Math.max(this.#heavyAt, alarm?.trippedAt ?? -Infinity);
    if (feltAt > previous.at && !this.#isEbbing(previous, now)) flood.feltAt = feltAt;
    this.#notePeaks(flood, previous, now);
    if (!isOn) {
      const isLettingGo = wasEngaged && policy.mode === 'auto';
      this.end(isLettingGo ? 'the load has passed: letting go' : 'the flood is over');
    } else if (now.at - flood.toldAt >= RETELL_MS) {
      flood.toldAt = now.at;
      log(`a flood goes on. So far it has ${describeFlood(this.#sumUp(flood))}`);
    }
  }

  /** Does nothing unless there is a flood. */
  end(news: string): void {
    if (this.#flood === undefined) return;
    this.last = this.#sumUp(this.#flood);
    this.#flood = undefined;
    this.#deps.log(`${news}. The flood ${describeFlood(this.last)}`);
  }

  #isHeavy(now: Counts): boolean {
    const earlier = this.#deps.recent.at(now.at - HEAVY.withinMs);
    return now.refused - Math.max(earlier.refused, this.#judged?.refused ?? 0) >= HEAVY.refusals;
  }

  /** The alarm goes by rates that fade, so it still feels a flood for some seconds after its end. */
  #isEbbing(previous: Counts, now: Counts): boolean {
    const rateFrom = (from: Counts): number => perSecond(from, now, ({ refused }) => refused);
    return (
      !now.isAnyoneQueued && rateFrom(previous) < EBB_SHARE * rateFrom(this.#deps.recent.all[0])
    );
  }

  /** It takes some seconds to be sure of a flood, so this looks back to the last quiet one. */
  #begin(cause: FloodCause, isEngaged: boolean): Flood {
    const { recent, policy, log, timeOf } = this.#deps;
    const { all, latest } = recent;
    const isQuiet = (it: Counts, index: number): boolean =>
      it !== latest && !it.isAnyoneQueued && it.refused === (all[index - 1] ?? it).refused;
    const [before = latest, ...since] = all.slice(Math.max(0, all.findLastIndex(isQuiet)));
    const peaks = { peakRate: 0, topPrice: 0, topTokensForPage: 0 };
    const { at } = latest;
    const flood = { began: timeOf(before.at), cause, peaks, before, feltAt: at, toldAt: at };
    for (const [index, it] of since.entries())
      this.#notePeaks(flood, since[index - 1] ?? before, it);
    this.count += 1;
    if (!isEngaged) log(`a flood has begun, in ${policy.mode} mode: ${CAUSES[cause]}`);
    return flood;
  }

  #notePeaks({ peaks }: Flood, from: Counts, to: Counts): void {
    const { policy } = this.#deps;
    const rate = perSecond(from, to, ({ requests }) => requests);
    peaks.peakRate = Math.max(peaks.peakRate, rate);
    peaks.topPrice = Math.max(peaks.topPrice, policy.market.price);
    peaks.topTokensForPage = Math.max(peaks.topTokensForPage, policy.tokensForNewPass('/'));
  }

  #sumUp({ began, cause, peaks, before, feltAt }: Flood): FloodSummary {
    const now = this.#deps.recent.latest;
    const refusals = Object.entries(now.refusals)
      .map(([code, count]) => [code, count - (before.refusals[code as RefusalCode] ?? 0)] as const)
      .filter(([, count]) => count > 0);
    return {
      began,
      seconds: Math.max(1, Math.round((feltAt - before.at) / 1000)),
      cause,
      ...peaks,
      served: byLane((lane) => now.admitted[lane] - before.admitted[lane]),
      refusals: Object.fromEntries(refusals),
    };
  }
}

/** It follows "The flood". */
export function describeFlood(flood: FloodSummary): string {
  const { began, seconds, cause, peakRate, served, refusals, topPrice, topTokensForPage } = flood;
  const listed = (label: string, areFaults: boolean): string[] => {
    const chosen = Object.entries(refusals).filter(([code]) => isFault(code) === areFaults);
    const total = chosen.reduce((sum, [, count]) => sum + count, 0);
    if (total === 0) return areFaults ? [] : [`${label} 0`];
    return [`${label} ${formatCount(total)} (${listCounts(Object.fromEntries(chosen))})`];
  };
  return [
    `lasted ${formatDuration(seconds)} from ${formatTime(began)}: ${CAUSES[cause]}`,
    `peak ${plural(peakRate, 'request')} a second`,
    `served ${LANES.map((lane) => `${formatCount(served[lane])} ${lane}`).join(', ')}`,
    ...listed('refused', false),
    ...listed('failed', true),
    `top price ${formatCount(topPrice)} for a token, and ${plural(topTokensForPage, 'token')} for a page`,
  ].join('; ');
}
