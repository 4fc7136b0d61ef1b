/**
 * Finds how many requests the site can work on at once, by experiment.
 *
 * While the limit is being reached, it moves a step each round. If latency rose nearly as much as
 * the limit did, the extra requests only queued inside the site, and it steps down; otherwise up.
 * Only neighbouring rounds are compared, so it needs no calm period to learn from, and no idea of
 * what latency is normal.
 */

/** One request that the site has whole, and has not begun to answer. */
export interface Probe {
  number: number;
  began: number;
  round: number;
  metLimit: boolean;
}

interface Round {
  limit: number;
  /** In the order in which they ended. */
  latencies: number[];
  failedShare: number;
}

const [LEAST, FIRST, MOST] = [2, 8, 1024];
const STEP = 1.5;
const SAMPLES_PER_HALF = 16;
const KNOWN_FOR_MS = 300_000;
/** Chance alone puts all three parts of a round above all of another one time in twenty. */
const PARTS = [0, 1, 2];
const MAX_SAMPLES = 4096;
/** Differences this small are the gate's own jitter. */
const JITTER_MS = 5;
/** A site that sheds load fails quickly instead of slowing down. */
const FAILURE_RISE = 0.15;

export class Limit {
  #slowedAt = -Infinity;
  #value = FIRST;
  #previous: Round | undefined;
  #round = 0;
  #begun = 0;
  readonly #open = new Set<Probe>();
  #samples: { latency: number; failed: boolean; metLimit: boolean; gaveUp: boolean }[] = [];
  /** A half ends when all requests up to this one have ended, so slow ones are never missed. */
  #half = { isSecond: false, lastProbe: 0 };

  get value(): number {
    return this.#value;
  }

  /** Whether the site has lately been seen to slow down, so that the limit is near what it takes. */
  isKnown(now: number): boolean {
    return now - this.#slowedAt < KNOWN_FOR_MS;
  }

  begin(now: number): Probe {
    const metLimit = this.#open.size + 1 >= 0.75 * this.#value;
    const probe = { number: ++this.#begun, began: now, round: this.#round, metLimit };
    this.#open.add(probe);
    return probe;
  }

  end(probe: Probe, now: number, outcome: 'answered' | 'failed' | 'gave-up'): void {
    if (!this.#open.delete(probe)) return;
    if (probe.round === this.#round && this.#samples.length < MAX_SAMPLES) {
      const [failed, gaveUp] = [outcome === 'failed', outcome === 'gave-up'];
      this.#samples.push({ latency: now - probe.began, failed, gaveUp, metLimit: probe.metLimit });
    }
    const { isSecond, lastProbe } = this.#half;
    if (this.#samples.length < SAMPLES_PER_HALF * (isSecond ? 2 : 1)) return;
    if ((this.#open.values().next().value?.number ?? Infinity) <= lastProbe) return;
    this.#half = { isSecond: !isSecond, lastProbe: this.#begun };
    if (isSecond) this.#conclude(now);
  }

  #conclude(now: number): void {
    const samples = this.#samples;
    const shareOf = (flag: 'failed' | 'metLimit' | 'gaveUp'): number =>
      samples.filter((sample) => sample[flag]).length / samples.length;
    this.#samples = [];
    this.#round += 1;
    if (shareOf('metLimit') < 0.5) return;

    const latencies = samples.map(({ latency }) => latency);
    const round = { limit: this.#value, latencies, failedShare: shareOf('failed') };
    const previous = this.#previous ?? round;
    const [lower, higher] = previous.limit < round.limit ? [previous, round] : [round, previous];
    this.#previous = round;

    if (shareOf('gaveUp') > 0.5 || queuedInside(lower, higher)) {
      this.#slowedAt = now;
      this.#value = Math.max(LEAST, Math.min(lower.limit, Math.round(round.limit / STEP)));
    } else {
      this.#value = Math.min(MOST, Math.round(round.limit * (this.isKnown(now) ? STEP : 2)));
      // With no step there would be nothing to compare.
      if (round.limit === MOST) this.#value = Math.round(MOST / STEP);
    }
  }
}

/** A queue that all requests share shows first in the quick ones. */
function quick(latencies: number[]): number {
  return latencies.toSorted((a, b) => a - b)[latencies.length >> 2] ?? 0;
}

/** The latency of the average busy slot, which shows a queue that only slow requests join. */
function slow(latencies: number[]): number {
  const sum = (power: number): number => latencies.reduce((sum, it) => sum + it ** power, 0);
  return sum(2) / sum(1) || 0;
}

function queuedInside(lower: Round, higher: Round): boolean {
  if (lower.limit === higher.limit) return false;
  const allowed = (1 + higher.limit / lower.limit) / 2;
  const rose = (measure: (latencies: number[]) => number): boolean => {
    const byPart = ({ latencies }: Round): number[] =>
      PARTS.map((part) => measure(latencies.filter((_, at) => at % PARTS.length === part)));
    return (
      measure(higher.latencies) + JITTER_MS > allowed * (measure(lower.latencies) + JITTER_MS) &&
      Math.min(...byPart(higher)) > Math.max(...byPart(lower))
    );
  };
  return rose(quick) || rose(slow) || higher.failedShare > lower.failedShare + FAILURE_RISE;
}
