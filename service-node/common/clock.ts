/** Unix seconds. Policy takes its clock as an argument, so that tests can move time. */
export type Clock = () => number;

export const systemClock: Clock = () => Math.floor(Date.now() / 1000);

/** With the fraction. A `MaskedClock` needs it, or it would tick with the host's seconds. */
export const preciseClock: Clock = () => Date.now() / 1000;

/** Milliseconds from any start, never set back. For delays, where a clock is for expiries. */
export type Stopwatch = () => number;

export const systemStopwatch: Stopwatch = () => performance.now();
