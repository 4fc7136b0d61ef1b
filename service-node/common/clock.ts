import { createHmac } from 'node:crypto';
import { Secret } from './secret.js';

/** Unix seconds. Policy takes its clock as an argument, so that tests can move time. */
export type Clock = () => number;

export const systemClock: Clock = () => Math.floor(Date.now() / 1000);

/** With the fraction. A `MaskedClock` needs it, or it would tick with the host's seconds. */
export const preciseClock: Clock = () => Date.now() / 1000;

/** Milliseconds from any start, never set back. For delays, where a clock is for expiries. */
export type Stopwatch = () => number;

export const systemStopwatch: Stopwatch = () => performance.now();

/** Always ahead, since a browser takes a response whose `Date` is past for one that has aged. */
const MEAN_SECONDS = 60;
const FIXED_SECONDS = 15;
/** Each moves to a new random level once in its period, so the rate varies on every time scale. */
const WAVES = [
  { period: 60, seconds: 0.05 },
  { period: 600, seconds: 0.4 },
  { period: 6000, seconds: 3 },
  { period: 60_000, seconds: 10 },
  { period: 600_000, seconds: 20 },
];

/** The offset stays below this, well within the five minutes that clients allow a clock. */
export const MAX_OFFSET_SECONDS = 110;

/**
 * The only clock that strangers may see. A host's clock runs fast or slow by some parts in a million,
 * and that skew can match an onion service to a public machine. Rounding or a fixed offset leaves the
 * skew in the moment of each tick, so this adds an offset that wanders far more than any skew.
 *
 * The offset is a function of a secret key and the time. Restarts and replicas therefore agree on it,
 * and give no second sample to average.
 */
export class MaskedClock {
  readonly #host: Clock;
  readonly #base: number;
  readonly #waves: ((time: number) => number)[];

  /** `host` must keep the fraction of a second. */
  constructor(key: Uint8Array, host: Clock = preciseClock) {
    const random = (label: string): number =>
      createHmac('sha256', key).update(label).digest().readInt32BE() / 2 ** 31;
    this.#host = host;
    this.#base = MEAN_SECONDS + FIXED_SECONDS * random('base');
    this.#waves = WAVES.map(({ period, seconds }) =>
      wave(period, random(`phase ${period}`), (step) => seconds * random(`${period} ${step}`)),
    );
  }

  /** Whole seconds. */
  readonly now: Clock = () => this.at(this.#host());

  /** What it shows when the host's clock says `time`. */
  at(time: number): number {
    return Math.floor(time + this.offsetAt(time));
  }

  offsetAt(time: number): number {
    let offset = this.#base;
    for (const wave of this.#waves) offset += wave(time);
    return offset;
  }
}

/** Eases from one level to the next. The phase is secret, or the turns would mark the host's time. */
function wave(
  period: number,
  phase: number,
  levelAt: (step: number) => number,
): (time: number) => number {
  let [current, from, to] = [Number.NaN, 0, 0];
  return (time) => {
    const position = time / period + phase;
    const step = Math.floor(position);
    if (step !== current) [current, from, to] = [step, levelAt(step), levelAt(step + 1)];
    const part = position - step;
    return from + (to - from) * part * part * (3 - 2 * part);
  };
}

/** The clock of a relay or a hidden directory, from the secret key that it has for life. */
export function maskedClockFor(secretKey: Uint8Array): Clock {
  return new MaskedClock(new Secret(secretKey).derive('clock')).now;
}
