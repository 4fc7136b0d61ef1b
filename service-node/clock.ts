/** Unix seconds. Policy takes its clock as an argument, so that tests can move time. */
export type Clock = () => number;

export const systemClock: Clock = () => Math.floor(Date.now() / 1000);
